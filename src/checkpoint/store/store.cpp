// What a store does, and in which order.

#include <chrono>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fcntl.h>

#include "transfer.hpp"

namespace checkmat::detail {
namespace {

CheckpointOptions validated(CheckpointOptions options) {
  if (options.keep < 1 || options.keep > 1000)
    throw InvalidArgument{"keep", std::to_string(options.keep) + " is not in 1 to 1000"};
  if (options.identity.size() > max_identity_bytes)
    throw InvalidArgument{"identity", "is longer than 65,536 bytes"};
  if (options.max_device_bytes.value_or(0) < 0)
    throw InvalidArgument{"max_device_bytes", "must not be negative"};
  return options;
}

class FolderStore final : public StoreCore {
 public:
  FolderStore(std::unique_ptr<RegionPort> device, const std::filesystem::path& folder,
              CheckpointOptions options)
      : options_{validated(std::move(options))}, folder_{folder}, device_{std::move(device)} {
    static_cast<void>(inspect_newest([](const std::string&, const Manifest&) {}));
  }

  void add(const std::string& name, const StoreRegion& region) override {
    if (name.empty() || name.size() > max_region_name_bytes)
      throw InvalidArgument{"name", "must have 1 to 255 bytes"};
    if (regions_.size() == max_store_regions && !regions_.contains(name))
      throw InvalidArgument{"name", "a store takes at most 65,536 regions"};
    if (region.shape.elements < 0 || region.shape.elements > max_region_bytes / region.shape.element_bytes)
      throw InvalidArgument{"region",
                            "its length, " + std::to_string(region.shape.elements) + ", is out of range"};
    if (region.shape.elements > 0 && region.address == nullptr) throw InvalidArgument{"region", "is null"};
    // A new process could not know what to allocate for the checkpoint that it gets.
    if (shapes_fixed_ && (!regions_.contains(name) || regions_.at(name).shape != region.shape))
      throw InvalidArgument{
          "region",
          printable(name) + " is new or has another type or length, and the first save has fixed those"};
    regions_[name] = region;
    added_.insert(name);
  }

  SaveReport save(Size step, const CheckpointContents* contents) override {
    Job job = prepare(step, contents);
    if (device_) device_->synchronize();  // a host region may be the target of a copy in the stream
    capture(job, Capture::in_place);
    return finish(job, options_.veto);
  }

  bool save_async(Size step, const CheckpointContents* contents) override {
    Job job = prepare(step, contents);
    capture(job, Capture::copy);
    if (options_.veto && options_.veto()) return false;
    flight_ = std::async(std::launch::async, [this, job = std::move(job)]() mutable {
      if (device_) device_->adopt_thread();
      return finish(job, {});
    });
    return true;
  }

  SaveReport wait() override { return flight_.valid() ? flight_.get() : SaveReport{}; }

  RestoreReport restore() override {
    if (flight_.valid()) flight_.wait();  // its error, if any, must not stand in the way of a recovery
    RestoreReport report;
    std::vector<std::filesystem::path> damaged;
    for (const std::filesystem::path& path : folder_.checkpoints()) {
      std::optional<DiskFile> file;
      Manifest manifest;
      const auto trouble = trouble_in([&] { manifest = verified(file.emplace(path, O_RDONLY)); });
      if (!trouble) {
        load(*file, manifest);
        adopt(manifest);
        added_.clear();
        damaged_ = damaged;
        for (const ManifestEntry& entry : manifest.entries) {
          if (entry.where == Whereabouts::left_out) report.left_out.push_back(entry.name);
        }
        return {true, manifest.step, path.string(), report.left_out, report.skipped};
      }
      const std::string& damage = trouble->message;
      report.skipped.push_back(damage.starts_with(path.string()) ? damage
                                                                 : path.string() + " needs " + damage);
      if (!trouble->unreadable) damaged.push_back(path);
    }
    if (report.skipped.empty()) return report;
    constants_.clear();  // their files may be what is damaged
    std::string text = "none of its checkpoints can be restored";
    for (std::size_t k = 0; k < least<std::size_t>(report.skipped.size(), 5); ++k)
      text += "; " + report.skipped[k];
    throw CheckpointError{CheckpointError::Cause::damaged, folder_.path().string(), text};
  }

  StoredSteps steps() override {
    StoredSteps found;
    for (const std::filesystem::path& path : folder_.checkpoints()) {
      found.unused = false;
      found.saved_twice = found.saved_twice || CheckpointFolder::number_of(path) > 1;
      static_cast<void>(trouble_in([&] { found.whole.push_back(verified({path, O_RDONLY}).step); }));
    }
    return found;
  }

  void discard_after(Size step) override {
    for (const std::filesystem::path& path : folder_.checkpoints()) {
      bool later = false;
      static_cast<void>(trouble_in([&] { later = read_own({path, O_RDONLY}).step > step; }));
      if (later) folder_.remove(path);
    }
  }

 private:
  struct Job {
    Manifest manifest;
    std::vector<PortedRegion> regions;
    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
  };

  struct Trouble {
    std::string message;
    bool unreadable = false;  ///< the file may be whole all the same
  };

  /// Empty if `read` passes. A refusal goes on to the caller.
  static std::optional<Trouble> trouble_in(const std::function<void()>& read) {
    try {
      read();
    } catch (const CheckpointError&) {
      throw;
    } catch (const DiskFailure& error) {
      return Trouble{error.what(), true};
    } catch (const FileError& error) {
      return Trouble{error.what()};
    }
    return {};
  }

  [[noreturn]] static void refuse(const std::string& path, const std::string& cause) {
    throw CheckpointError{CheckpointError::Cause::mismatch, path, "belongs to another problem: " + cause};
  }

  [[nodiscard]] Manifest read_own(const DiskFile& file) const {
    Manifest manifest = Manifest::read(file);
    if (manifest.identity != options_.identity) {
      refuse(file.path().string(),
             "it is of " + printable(manifest.identity) + ", and this is " + printable(options_.identity));
    }
    return manifest;
  }

  [[nodiscard]] Manifest verified(const DiskFile& file) const {
    Manifest manifest = read_own(file);
    require_same_regions(file.path().string(), manifest);
    verify_checkpoint(file, manifest);
    return manifest;
  }

  /// Shows `look` the newest head that is whole. If there is none, returns why any could not be read at all.
  [[nodiscard]] std::string inspect_newest(
      const std::function<void(const std::string&, const Manifest&)>& look) const {
    std::string unreadable;
    for (const std::filesystem::path& path : folder_.checkpoints()) {
      const auto trouble = trouble_in([&] { look(path.string(), read_own({path, O_RDONLY})); });
      if (!trouble) return {};
      if (trouble->unreadable) unreadable = trouble->message;
    }
    return unreadable;
  }

  /// Or a first save would go on to prune the checkpoints of another problem.
  void require_own_folder() const {
    const std::string unreadable = inspect_newest(
        [&](const std::string& path, const Manifest& head) { require_same_regions(path, head); });
    if (unreadable.empty()) return;
    throw CheckpointError{CheckpointError::Cause::damaged, folder_.path().string(),
                          "its checkpoints may be another problem's: " + unreadable};
  }

  void require_same_regions(const std::string& path, const Manifest& manifest) const {
    auto own = regions_.begin();
    for (const ManifestEntry& entry : manifest.entries) {
      if (own == regions_.end() || entry.name < own->first)
        refuse(path, "its region " + printable(entry.name) + " has not been added");
      if (entry.name != own->first) break;
      if (entry.shape != own->second.shape) {
        refuse(path, "its region " + printable(entry.name) + " has " + describe(entry.shape) + ", not " +
                         describe(own->second.shape));
      }
      ++own;
    }
    if (own != regions_.end()) refuse(path, "it has no region " + printable(own->first));
  }

  [[nodiscard]] std::map<std::string, Whereabouts> places(const CheckpointContents& contents) const {
    std::map<std::string, Whereabouts> found;
    for (const auto* names : {&contents.changing, &contents.constant}) {
      for (const std::string& name : *names) {
        if (!regions_.contains(name))
          throw InvalidArgument{"contents", "region " + printable(name) + " has not been added"};
        if (!found.emplace(name, names == &contents.constant ? Whereabouts::shared : Whereabouts::in_file)
                 .second)
          throw InvalidArgument{"contents", "names region " + printable(name) + " twice"};
      }
    }
    return found;
  }

  [[nodiscard]] PortedRegion ported(const StoreRegion& region) const {
    return {region.on_device ? device_.get() : host_.get(), region.address};
  }

  Job prepare(Size step, const CheckpointContents* contents) {
    static_cast<void>(wait());
    if (regions_.empty()) throw InvalidArgument{"store", "has no regions; add some before a save"};
    if (!folder_is_ours_) require_own_folder();
    for (const std::string& name : std::exchange(added_, {})) constants_.erase(name);

    Job job{{step, options_.identity, {}}, {}};
    auto wanted = contents != nullptr ? places(*contents) : std::map<std::string, Whereabouts>{};
    for (const auto& [name, region] : regions_) {
      ManifestEntry entry{name, region.shape, contents != nullptr ? wanted[name] : Whereabouts::in_file};
      job.regions.push_back(ported(region));
      if (entry.where == Whereabouts::shared && constants_.contains(name)) {
        entry.digest = constants_.at(name);
        std::error_code missing;
        job.regions.back().on_disk = std::filesystem::file_size(folder_.path() / shared_file_name(entry),
                                                                missing) == entry.shape.bytes();
      }
      job.manifest.entries.push_back(std::move(entry));
    }
    shapes_fixed_ = true;
    return job;
  }

  /// The device goes first, to work while the host copies.
  void capture(const Job& job, Capture how) {
    for (RegionPort* port : {device_.get(), host_.get()}) {
      if (port == nullptr) continue;
      port->begin(job.regions.size());
      for (std::size_t k = 0; k < job.regions.size(); ++k) {
        const PortedRegion& region = job.regions[k];
        const ManifestEntry& entry = job.manifest.entries[k];
        if (region.port == port && entry.where != Whereabouts::left_out)
          port->capture(k, {region.address, entry.shape.bytes()},
                        region.on_disk ? Capture::digest_only : how);
      }
      port->seal();
    }
  }

  /// May run beside add(), and so keeps away from the regions.
  SaveReport finish(Job& job, const std::function<bool()>& veto) {
    SaveReport report = write_checkpoint(folder_, job.manifest, job.regions, veto);
    if (!report.saved) return report;
    report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - job.start).count();
    adopt(job.manifest);
    std::erase(damaged_, report.file);  // the name is used again if somebody took the damaged file away
    folder_.prune(options_.keep, std::exchange(damaged_, {}));
    if (++saves_ % options_.keep == 0) forget_damaged_constants(job.manifest);
    return report;
  }

  /// The next save then writes them again, which also heals the checkpoints before it.
  void forget_damaged_constants(const Manifest& manifest) {
    for (const ManifestEntry& entry : manifest.entries) {
      if (entry.where == Whereabouts::shared && trouble_in([&] { verify_shared(folder_, entry); }))
        constants_.erase(entry.name);
    }
  }

  /// The regions are now as in this checkpoint.
  void adopt(const Manifest& manifest) {
    folder_is_ours_ = true;
    constants_.clear();
    for (const ManifestEntry& entry : manifest.entries) {
      if (entry.where == Whereabouts::shared) constants_[entry.name] = entry.digest;
    }
  }

  /// The digests are taken again where the regions lie, once all are loaded.
  void load(const DiskFile& file, const Manifest& manifest) {
    Job job{manifest, {}};
    for (const auto& [name, region] : regions_) job.regions.push_back(ported(region));
    if (device_) device_->synchronize();
    std::size_t k = 0;
    for (int attempt = 0; attempt < transfer_attempts; ++attempt) {
      load_checkpoint(file, manifest, job.regions);
      capture(job, Capture::digest_only);
      for (k = 0; k < job.regions.size(); ++k) {
        const ManifestEntry& entry = manifest.entries[k];
        if (entry.where != Whereabouts::left_out && job.regions[k].port->digest(k) != entry.digest) break;
      }
      if (k == job.regions.size()) return;
    }
    throw DeviceError{"region " + printable(manifest.entries[k].name) +
                      " keeps differing from its checkpoint: it overlaps another, or the memory is faulty"};
  }

  CheckpointOptions options_;
  CheckpointFolder folder_;
  std::unique_ptr<RegionPort> device_;
  std::unique_ptr<RegionPort> host_ = make_host_port();
  std::map<std::string, StoreRegion> regions_;
  std::set<std::string> added_;                 ///< since the last save or restore
  std::map<std::string, Digest> constants_;     ///< the shared regions of that checkpoint
  std::vector<std::filesystem::path> damaged_;  ///< what the restore passed over; they go after the next save
  bool folder_is_ours_ = false;
  bool shapes_fixed_ = false;
  Size saves_ = 0;
  std::future<SaveReport> flight_;  ///< last, since its destructor waits for a thread that uses the rest
};

}  // namespace

std::unique_ptr<StoreCore> open_store(std::unique_ptr<RegionPort> device, const std::filesystem::path& folder,
                                      CheckpointOptions options) {
  return std::make_unique<FolderStore>(std::move(device), folder, std::move(options));
}

}  // namespace checkmat::detail
