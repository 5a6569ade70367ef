#include "preload/output.hpp"

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstddef>
#include <ctime>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <checkmat/core/error.hpp>

#include "gemm/announce.hpp"
#include "preload/blocked_signals.hpp"
#include "preload/json.hpp"

namespace checkmat::detail::preload {
namespace {

/// Returns the error, or 0. The program gets no SIGPIPE for what it has not written itself.
int write_all(int file, std::string_view text) {
  sigset_t broken_pipe{};
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  const BlockedSignals blocked{broken_pipe};
  int error = 0;
  while (!text.empty() && error == 0) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) error = errno;
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
  constexpr timespec at_once{};
  if (error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &at_once);
  return error;
}

/// Returns why it failed, or nothing. The file is open only meanwhile, since programs close descriptors that
/// they do not know, and one appending write keeps the lines of several processes apart.
std::string append_to(const std::string& path, std::string_view text) {
  // Opening must not wait for a named pipe to get a reader, but writing may wait for a slow one.
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0666);
  const int error = file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0 ? write_all(file, text) : errno;
  if (file >= 0) close(file);
  return error == 0 ? "" : "cannot write to " + path + ": " + std::generic_category().message(error);
}

JsonObject record_of(std::string_view event) {
  const std::chrono::duration<double> time = std::chrono::system_clock::now().time_since_epoch();
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  JsonObject record;
  record.text("event", event).real("time", time.count()).text("host", host.data()).whole("pid", getpid());
  return record.text("program", program_invocation_short_name);
}

void log_record(const Options& options, const JsonObject& record) {
  static std::atomic_flag complained;
  if (options.log.empty()) return;
  const std::string trouble = append_to(options.log, record.str() + '\n');
  if (!trouble.empty() && !complained.test_and_set()) say("CHECKMAT_PRELOAD_LOG: " + trouble);
}

std::string with_digits(double value, int digits) {
  std::array<char, 32> text{};
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::general, digits).ptr};
}

/// Such as "2 clean, 1 failed". Fates that no call met are left out, unless they are verdicts.
std::string list_of_fates(const Totals& totals, std::size_t first, std::size_t end) {
  std::string list;
  for (std::size_t k = first; k < end; ++k) {
    const Size calls = totals.by_fate.at(k).calls;
    if (calls == 0 && k >= checked_fates) continue;
    list.append(list.empty() ? "" : ", ").append(std::to_string(calls)).append(" ").append(fate_names.at(k));
  }
  return list;
}

}  // namespace

void say(std::string_view sentence) {
  write_all(STDERR_FILENO, "checkmat[" + std::to_string(getpid()) + "]: " + std::string{sentence} + '\n');
}

void require_writable_log(const Options& options) {
  if (options.log.empty()) return;
  const std::string trouble = append_to(options.log, "");
  if (!trouble.empty()) throw InvalidArgument{"CHECKMAT_PRELOAD_LOG", trouble};
}

void write_fault(const Options& options, const GemmLedger::Finding& finding, const std::string& device,
                 bool aloud) {
  const ProductLabel& product = finding.product;
  const std::string_view status = to_string(finding.verdict.status());
  const Event event = event_of(finding.verdict, device);
  JsonObject record = record_of("fault");
  record.text("status", status).text("routine", product.routine).text("uuid", device);
  record.text("precision", to_string(product.precision));
  record.whole("m", product.m).whole("n", product.n).whole("k", product.k).whole("batches", product.batches);
  record.text("site", to_string(event.site)).text("action", to_string(event.action));
  record.flag("persistent", event.persistent).whole("elements", event.elements);
  record.whole("row", event.row).whole("col", event.col).whole("batch", event.batch);
  record.real("gap", event.gap).real("threshold", event.threshold).text("message", event.message);
  log_record(options, record);
  if (!aloud) return;
  say(std::string{status} + ": " + product.routine + " of " + std::to_string(product.m) + " x " +
      std::to_string(product.n) + " x " + std::to_string(product.k) + " on " + device + ": " + event.message +
      (event.persistent ? " (persistent)" : ""));
}

void write_warning(const Options& options, const std::string& message) {
  log_record(options, record_of("warning").text("message", message));
  say(message);
}

void write_summary(const Options& options, const Totals& totals) {
  const Workload all = totals.sum();
  const Workload checked = totals.sum(checked_fates);
  const double share = all.flops > 0 ? checked.flops / all.flops : 0;

  JsonObject record = record_of("summary");
  record.whole("calls", all.calls).whole("checked_calls", checked.calls);
  record.real("flops", all.flops).real("checked_flops", checked.flops).real("checked_share", share);
  JsonObject unchecked;
  for (std::size_t k = 0; k < fate_names.size(); ++k) {
    const Workload& work = totals.by_fate.at(k);
    if (k < checked_fates) {
      record.whole(fate_names.at(k), work.calls);
    } else {
      unchecked.object(fate_names.at(k), JsonObject{}.whole("calls", work.calls).real("flops", work.flops));
    }
  }
  log_record(options, record.object("unchecked", unchecked).whole("faults_injected", totals.faults_injected));
  if (!options.summary) return;

  // Rounded down, so that 100% means all.
  std::string line = "checked " + std::to_string(checked.calls) + " of " + std::to_string(all.calls) +
                     " calls and " + with_digits(std::floor(share * 1000) / 10, 4) + "% of " +
                     with_digits(all.flops, 3) + " flops: " + list_of_fates(totals, 0, checked_fates);
  if (checked.calls < all.calls)
    line += "; unchecked: " + list_of_fates(totals, checked_fates, fate_names.size());
  if (options.inject) line += "; " + std::to_string(totals.faults_injected) + " faults injected";
  say(line);
}

}  // namespace checkmat::detail::preload
