#include "preload/gpu/watch.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <thread>

#include <pthread.h>

#include "device_call.hpp"
#include "preload/quiet_thread.hpp"
#include "preload/session.hpp"

namespace checkmat::detail::preload {
namespace {

constexpr std::chrono::milliseconds reading_interval{20};
constexpr std::chrono::seconds patience_at_exit{3};

std::atomic<Account*> accounts;
std::mutex reading;

/// Of a word that a kernel may be writing.
template <class T>
  requires(sizeof(T) == 8)
T as_posted(T& word) {
  return std::atomic_ref{word}.load(std::memory_order_acquire);
}

Workload workload_posted(Workload& work) { return {as_posted(work.calls), as_posted(work.flops)}; }

void add_account(Account& account, Totals& totals) {
  Workload unfinished{account.expected_calls, account.expected_flops};
  for (int status = 0; status < statuses; ++status) {
    const Workload work = workload_posted(account.box.ledger.by_status[status]);
    totals.add(fate_of(static_cast<Status>(status)), work);
    unfinished = {unfinished.calls - work.calls, unfinished.flops - work.flops};
  }
  if (unfinished.calls > 0) totals.add(Fate::unfinished, unfinished);
  for (std::size_t fate = 0; fate < fate_names.size(); ++fate)
    totals.add(static_cast<Fate>(fate), workload_posted(account.box.unchecked[fate]));
}

void add_accounts(Totals& totals) {
  for (Account* account = accounts; account != nullptr; account = account->next)
    add_account(*account, totals);
}

/// Waits for the products that are under way, for as long as verdicts keep coming. It makes no call to CUDA,
/// whose context may be gone.
void await_verdicts() {
  Size left = 0;
  auto progress = std::chrono::steady_clock::now();
  while (accounts.load() != nullptr && std::chrono::steady_clock::now() - progress < patience_at_exit) {
    Totals totals;
    add_accounts(totals);
    std::this_thread::sleep_for(std::chrono::milliseconds{1});  // a finding is posted just after its count
    read_accounts();
    const Size unfinished = totals.by_fate.at(static_cast<std::size_t>(Fate::unfinished)).calls;
    if (unfinished == 0) return;
    if (std::exchange(left, unfinished) != unfinished) progress = std::chrono::steady_clock::now();
  }
}

void start_watching() {
  quiet_thread([] {
    for (;; std::this_thread::sleep_for(reading_interval)) read_accounts();
  }).detach();
  Session::get().also_count(add_accounts);
  std::atexit(await_verdicts);  // later than CUDA's own handlers, so that it runs before them
  pthread_atfork(nullptr, nullptr, [] { accounts = nullptr; });
}

}  // namespace

Account& open_account(const std::string& device, bool for_graphs) {
  static std::once_flag watching;
  std::call_once(watching, start_watching);

  auto owner = std::make_unique<Account>();
  check(cudaHostRegister(&owner->box, sizeof(Postbox), cudaHostRegisterMapped), "to pin host memory");
  Account& account = *owner.release();
  void* box = nullptr;
  check(cudaHostGetDevicePointer(&box, &account.box, 0), "to map host memory");
  account.on_device = &static_cast<Postbox*>(box)->ledger;
  account.unchecked_on_device = static_cast<Postbox*>(box)->unchecked;
  account.device = device;
  account.for_graphs = for_graphs;
  while (!accounts.compare_exchange_weak(account.next, &account)) {
  }
  return account;
}

void read_accounts() {
  const std::scoped_lock lock{reading};
  Session& session = Session::get();
  for (Account* account = accounts; account != nullptr; account = account->next) {
    GemmLedger& ledger = account->box.ledger;
    const Size posted = as_posted(ledger.findings);
    Size lost = 0;
    for (Size& k = account->findings_read; k < posted; ++k) {
      const GemmLedger::Finding finding = ledger.latest[k % GemmLedger::capacity];
      std::atomic_thread_fence(std::memory_order_acquire);
      if (as_posted(ledger.findings) - k < GemmLedger::capacity) {
        session.report(finding, account->device);
      } else {
        ++lost;
      }
    }
    if (lost > 0)
      session.warn(std::to_string(lost) + " faults came too fast to be logged, and are only counted");
  }
}

}  // namespace checkmat::detail::preload
