#include <memory>
#include <utility>

#include "session.hpp"
#include "structs.hpp"

namespace checkmat::c_api {
namespace {

checkmat_fault_options fault_defaults() {
  constexpr FaultOptions plan;
  return {.size = 0,
          .kind = code_of(plan.kind),
          .count = plan.count,
          .persistent = 0,
          .site = CHECKMAT_DEFAULT,
          .window = plan.window,
          .element = CHECKMAT_DEFAULT,
          .bit = CHECKMAT_DEFAULT,
          .seed = plan.seed};
}

FaultOptions fault_plan(const checkmat_fault_options& given) {
  FaultOptions plan{.kind = decoded<FaultKind>("kind", given.kind),
                    .count = given.count,
                    .persistent = given.persistent != 0,
                    .window = given.window,
                    .element = unless_default(given.element),
                    .seed = given.seed};
  if (given.site != CHECKMAT_DEFAULT) plan.site = decoded<Site>("site", given.site);
  if (given.bit != CHECKMAT_DEFAULT) plan.bit = static_cast<int>(within("bit", given.bit, 0, 63));
  return plan;
}

checkmat_event event_of(const Event& event) {
  return {.size = sizeof(checkmat_event),
          .operation = event.operation.c_str(),
          .uuid = event.uuid.c_str(),
          .message = event.message.c_str(),
          .site = code_of(event.site),
          .action = code_of(event.action),
          .persistent = event.persistent ? 1 : 0,
          .reserved = 0,
          .row = event.row,
          .col = event.col,
          .batch = event.batch,
          .iteration = event.iteration,
          .elements = event.elements,
          .gap = event.gap,
          .threshold = event.threshold};
}

void replace_injector(Session& session, std::shared_ptr<Injector> injector) {
  if (session.injector) session.injected_earlier += session.injector->faults_injected();
  session.injector = std::move(injector);
  session.visit([&](Backend auto& on) { on.set_injector(session.injector); });
}

}  // namespace

extern "C" {

const char* checkmat_site_name(checkmat_site site) { return name_of<Site>(site); }
const char* checkmat_action_name(checkmat_action action) { return name_of<Action>(action); }

checkmat_error checkmat_context_on_event(checkmat_context* context, checkmat_event_fn handler, void* data) {
  return guarded([&] {
    const auto relay = [handler, data](const Event& event) {
      const checkmat_event plain = event_of(event);
      handler(&plain, data);
    };
    session_of(context)->visit([&](Backend auto& on) { on.on_event(handler ? relay : EventHandler{}); });
  });
}

checkmat_error checkmat_fault_options_init(checkmat_fault_options* options, size_t size) {
  return initialise(options, size, fault_defaults());
}

checkmat_error checkmat_rehearsal_begin(checkmat_context* context, const checkmat_fault_options* options) {
  return guarded([&] {
    Session& session = *session_of(context);
    replace_injector(session,
                     std::make_shared<Injector>(fault_plan(read("options", options, fault_defaults()))));
  });
}

checkmat_error checkmat_rehearsal_end(checkmat_context* context) {
  return guarded([&] { replace_injector(*session_of(context), nullptr); });
}

}  // extern "C"
}  // namespace checkmat::c_api
