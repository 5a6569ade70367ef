#include <cstdlib>
#include <filesystem>

#ifdef CHECKMAT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include "support/test.hpp"

namespace checkmat::test {

std::string data_path(std::string_view relative) {
  const char* chosen = std::getenv("CHECKMAT_TEST_DATA");
  const std::filesystem::path folder = chosen != nullptr && *chosen != '\0' ? chosen : CHECKMAT_TEST_DATA;
  return (folder / relative).string();
}

bool has_data() { return std::filesystem::is_directory(data_path("")); }

// This asks the runtime and not the library, so that a bug in the library cannot skip its own tests.
bool has_gpu() {
#ifdef CHECKMAT_WITH_CUDA
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
#else
  return false;
#endif
}

}  // namespace checkmat::test
