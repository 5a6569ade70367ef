#include "memory.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <memory>
#include <sstream>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace checkmat::detail {
namespace {

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (rlimit address_space{}; getrlimit(RLIMIT_AS, &address_space) == 0) {
    limit = std::min(limit, static_cast<double>(address_space.rlim_cur));
  }
  if (double container = 0; std::ifstream{"/sys/fs/cgroup/memory.max"} >> container) {
    limit = std::min(limit, container);
  }
  return limit;
}

}  // namespace

std::optional<std::string> memory_shortfall(double bytes) {
  const double limit = memory_limit();
  if (bytes <= limit) return std::nullopt;
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << "needs " << bytes / 1e9 << " GB, but this process can have "
       << limit / 1e9 << " GB of memory";
  return text.str();
}

void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  if (std::align(huge_page, huge_page, data, bytes) != nullptr) {
    madvise(data, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
}

}  // namespace checkmat::detail
