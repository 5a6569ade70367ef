#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/checkpoint/detail/store_core.hpp>

#include "reports.hpp"
#include "session.hpp"

namespace checkmat::c_api {
namespace {

struct StoreBody {
  using Opaque = checkmat_store;
  static constexpr const char* type_name = "checkmat_store";

  std::shared_ptr<Session> session;
  std::unique_ptr<detail::StoreCore> core;
  std::map<std::string, checkmat_region_role> roles{};
  std::string file{}, skipped{}, left_out{};  ///< of the latest report

  [[nodiscard]] CheckpointContents contents() const {
    CheckpointContents names;
    for (const auto& [name, role] : roles) {
      if (role == CHECKMAT_REGION_CHANGING) names.changing.push_back(name);
      if (role == CHECKMAT_REGION_CONSTANT) names.constant.push_back(name);
    }
    return names;
  }

  [[nodiscard]] checkmat_save_report keep(const SaveReport& report) {
    file = report.file;
    return {0, report.saved ? 1 : 0, 0, report.step, report.bytes, report.seconds, file.c_str()};
  }
};

StoreBody& store_of(const checkmat_store* store) { return *open<StoreBody>("store", store); }

checkmat_store_options store_defaults() {
  checkmat_store_options options{};
  options.max_device_bytes = CHECKMAT_DEFAULT;
  options.keep = CheckpointOptions{}.keep;
  return options;
}

/// As the C++ store records the same type, so that each opens the other's checkpoints.
detail::RegionShape region_shape(checkmat_type type, Size count) {
  using enum detail::StoredKind;
  if (type >= CHECKMAT_F64 && type <= CHECKMAT_F16) return {ieee_float, 8 >> (type - CHECKMAT_F64), count};
  if (type >= CHECKMAT_I8 && type <= CHECKMAT_I64) return {signed_integer, 1 << (type - CHECKMAT_I8), count};
  if (type >= CHECKMAT_U8 && type <= CHECKMAT_U64)
    return {unsigned_integer, 1 << (type - CHECKMAT_U8), count};
  if (type == CHECKMAT_BF16) return {brain_float, 2, count};
  if (type == CHECKMAT_BYTES) return {opaque, 1, count};
  throw InvalidArgument{"type", std::to_string(type) + " is no checkmat_type"};
}

}  // namespace

extern "C" {

checkmat_error checkmat_store_options_init(checkmat_store_options* options, size_t size) {
  return initialise(options, size, store_defaults());
}

checkmat_error checkmat_store_create(checkmat_context* context, const char* folder,
                                     const checkmat_store_options* options, checkmat_store** store) {
  return create<StoreBody>("store", store, [&] {
    const auto& session = session_of(context);
    required("folder", folder);
    const auto given = read("options", options, store_defaults());
    CheckpointOptions chosen{.identity = given.identity ? given.identity : "",
                             .keep = given.keep,
                             .max_device_bytes = unless_default(given.max_device_bytes)};
    if (given.veto) chosen.veto = [veto = given.veto, data = given.veto_data] { return veto(data) != 0; };
    auto core = session->visit([&](const Backend auto& on) {
      return detail::open_store(detail::Access::state(on), folder, chosen);
    });
    return std::make_shared<StoreBody>(StoreBody{session, std::move(core)});
  });
}

checkmat_error checkmat_store_destroy(checkmat_store* store) {
  return guarded([&] {
    if (const auto body = release<StoreBody>("store", store)) static_cast<void>(body->core->wait());
  });
}

checkmat_error checkmat_store_add(checkmat_store* store, const char* name, void* address, int64_t count,
                                  checkmat_type type, checkmat_memory memory, checkmat_region_role role) {
  return guarded([&] {
    StoreBody& body = store_of(store);
    required("name", name);
    require_code("role", role, {"region_role", CHECKMAT_REGION_CHANGING, CHECKMAT_REGION_DEAD});
    const detail::RegionShape shape = region_shape(type, counted("count", count));
    const bool on_device =
        !is_on_host("memory", memory) && !std::holds_alternative<Cpu>(body.session->context);
    if (count > 0) required("address", address);
    if (count > 0 && on_device) {
      body.session->visit(
          [&](const Backend auto& on) { detail::Access::state(on)->require_reachable("address", address); });
    }
    body.core->add(name, {shape, static_cast<std::byte*>(address), on_device});
    body.roles[name] = role;
  });
}

checkmat_error checkmat_store_save(checkmat_store* store, int64_t step, checkmat_save_report* report) {
  return answer("report", report, [&] {
    StoreBody& body = store_of(store);
    const CheckpointContents contents = body.contents();
    return body.keep(body.core->save(step, &contents));
  });
}

checkmat_error checkmat_store_save_async(checkmat_store* store, int64_t step, int32_t* started) {
  return guarded([&] {
    if (started) *started = 0;
    StoreBody& body = store_of(store);
    const CheckpointContents contents = body.contents();
    if (body.core->save_async(step, &contents) && started) *started = 1;
  });
}

checkmat_error checkmat_store_wait(checkmat_store* store, checkmat_save_report* report) {
  return answer("report", report, [&] {
    StoreBody& body = store_of(store);
    return body.keep(body.core->wait());
  });
}

checkmat_error checkmat_store_restore(checkmat_store* store, checkmat_restore_report* report) {
  return answer("report", report, [&] {
    StoreBody& body = store_of(store);
    const RestoreReport found = body.core->restore();
    body.file = found.file;
    body.skipped = as_lines(found.skipped);
    body.left_out = as_lines(found.left_out);
    return checkmat_restore_report{0,
                                   found.restored ? 1 : 0,
                                   0,
                                   found.step,
                                   body.file.c_str(),
                                   body.skipped.c_str(),
                                   body.left_out.c_str()};
  });
}

}  // extern "C"
}  // namespace checkmat::c_api
