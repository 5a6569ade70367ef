#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "cli/commands.hpp"
#include "session.hpp"
#include "workloads.hpp"

#ifdef CHECKMAT_WITH_CUDA
#include "device_call.hpp"
#endif

namespace checkmat::cli {
namespace {

template <Backend B>
Rig rig_of(B context, const std::string& only_precision) {
  return {context.description(), context.uuid(), [=](EventHandler handler) mutable {
            context.on_event(std::move(handler));
            return workloads_for(context, only_precision);
          }};
}

std::vector<Candidate> chosen_devices(const Options& options) {
  const std::string& only = options.only_precision;
  if (!options.any_device && !options.gpu) return {{"cpu", [only] { return rig_of(Cpu{}, only); }}};
  const std::string hint = ", so nothing was screened; --device cpu screens the CPU";
#ifdef CHECKMAT_WITH_CUDA
  const int count = Cuda::device_count();
  if (count == 0) throw DeviceError{"CUDA sees no GPU" + hint};
  std::vector<Candidate> gpus;
  for (int number = 0; number < count; ++number) {
    if (options.numbered_gpu && number != options.gpu) continue;
    gpus.push_back({"cuda:" + std::to_string(number), [number, only] {
                      // Or each call would end by making GPU 0 current again, and so depend on it.
                      detail::check(cudaSetDevice(number), "to open the GPU");
                      return rig_of(Cuda{}, only);
                    }});
  }
  if (!gpus.empty()) return gpus;
  throw DeviceError{"there is no GPU " + std::to_string(*options.gpu) + ": CUDA sees " +
                    std::to_string(count)};
#else
  throw DeviceError{"this checkmat was built without CUDA and sees no GPU" + hint};
#endif
}

double to_thousandths(double value) { return std::round(1000 * value) / 1000; }

Json brief_counts(const ScreenTally& tally) {
  return {{"products", tally.products},
          {"checksums", tally.checksums},
          {"repeats", tally.repeats},
          {"transient", tally.transient},
          {"persistent", tally.persistent}};
}

Json full_counts(const ScreenTally& tally) {
  Json counts = brief_counts(tally);
  counts.update({{"faults_detected", tally.faults()},
                 {"faults_injected", tally.injected},
                 {"unrepaired", tally.unrepaired},
                 {"unchecked", tally.unchecked},
                 {"suspicions_cleared", tally.suspicions_cleared}});
  return counts;
}

Json device_summary(const DeviceRecord& record) {
  const auto if_any = [](const std::string& text) { return text.empty() ? Json{} : Json(text); };
  Json summary{{"device", record.name},
               {"uuid", if_any(record.uuid)},
               {"device_description", if_any(record.description)},
               {"verdict", name_of(record.verdict())},
               {"message", if_any(record.message)},
               {"seconds", to_thousandths(record.total().seconds)}};
  summary.update(full_counts(record.total()));
  return summary;
}

Json workload_table(const DeviceRecord& record) {
  Json table = Json::object();
  for (const auto& [name, tally] : record.lines) {
    table[name] = brief_counts(tally);
    table[name]["seconds"] = to_thousandths(tally.seconds);
    table[name]["tflops"] = to_thousandths(tally.seconds > 0 ? 1e-12 * tally.flops / tally.seconds : 0);
  }
  return table;
}

Json screen_summary(const DeviceRecords& records, const Options& options, const Console& console) {
  Json summary{{"verdict", name_of(verdict_on(records))}};
  ScreenTally total;
  for (const DeviceRecord& record : records) total += record.total();
  if (options.json || records.size() > 1) summary.update(full_counts(total));
  summary["seed"] = options.faults.seed;
  for (const DeviceRecord& record : records) {
    Json device = device_summary(record);
    if (options.json) {
      device["by_workload"] = workload_table(record);
      summary["devices"].push_back(device);
    } else {  // text has no arrays
      device.erase("device");
      if (record.message.empty()) device.erase("message");
      summary[record.name] = device;
      summary[record.name + " by workload"] = workload_table(record);
    }
  }
  summary["events"] = console.events();
  return summary;
}

std::string progress_line(const DeviceRecords& records, double seconds) {
  ScreenTally total;
  for (const DeviceRecord& record : records) total += record.total();
  if (total.products == 0) return "screening: setting up";
  const double mean = std::min(total.seconds / static_cast<double>(records.size()), seconds);
  return "screening: " + std::to_string(std::lround(mean)) + " of " + std::to_string(std::lround(seconds)) +
         " s, " + std::to_string(total.products) + " products, " + std::to_string(total.faults()) + " faults";
}

}  // namespace

Exit screen(const Options& options, Console& console) {
  if (options.inject && options.faults.count == 0)
    throw InvalidArgument{"--inject", "a count of 0 rehearses nothing, and would pass"};
  const std::vector<Candidate> candidates = chosen_devices(options);
  ScreenPlan plan{.seconds = options.seconds, .seed = options.faults.seed};
  if (options.inject) plan.rehearsal = options.faults;

  std::vector<std::size_t> told(candidates.size());
  const DeviceRecords records = screen_all(candidates, plan, [&](const DeviceRecords& now) {
    for (std::size_t k = 0; k < now.size(); ++k) {
      while (told[k] < now[k].events.size()) console.event(now[k].events[told[k]++]);
    }
    console.status(progress_line(now, plan.seconds));
  });

  const ScreenVerdict verdict = verdict_on(records);
  bool any_product = false;
  for (const DeviceRecord& record : records) {
    const ScreenTally total = record.total();
    any_product = any_product || total.products > 0;
    if (!record.message.empty())
      console.note(record.name + " was not screened to the end: " + record.message);
    if (total.unchecked > 0) console.note(record.name + " gave NaN or Inf for finite operands");
  }
  if (verdict == ScreenVerdict::incomplete && !any_product) return Exit::bad_input;
  console.result(screen_summary(records, options, console));
  // CUDA's own clean-up would wait for a GPU that has hung.
  if (std::ranges::count(records, DeviceRecord::State::hung, &DeviceRecord::state) > 0)
    std::_Exit(static_cast<int>(Exit::found_wrong));
  if (verdict == ScreenVerdict::passed) return Exit::usable;
  return verdict == ScreenVerdict::incomplete ? Exit::bad_input : Exit::found_wrong;
}

}  // namespace checkmat::cli
