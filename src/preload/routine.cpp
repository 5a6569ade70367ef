#include "preload/routine.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <dlfcn.h>
#include <link.h>

#include "preload/output.hpp"

namespace checkmat::detail::preload {
namespace {

struct LoadedObject {
  const char* path = nullptr;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;

  [[nodiscard]] bool holds(const void* address) const {
    return begin <= reinterpret_cast<std::uintptr_t>(address) &&
           reinterpret_cast<std::uintptr_t>(address) < end;
  }

  /// A copy in a Python wheel may have a hyphen and a hash after its name.
  [[nodiscard]] bool is_cublas() const {
    const std::string_view whole = path == nullptr ? "" : path;
    const std::string_view file = whole.substr(whole.rfind('/') + 1);
    const std::string_view name = file.substr(0, file.find_first_of(".-"));
    return name == "libcublas" || name == "libcublasLt";
  }
};

/// In the order in which they were loaded.
std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        LoadedObject object{.path = info->dlpi_name};
        for (const ElfW(Phdr) & segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
          if (segment.p_type != PT_LOAD) continue;
          object.begin = std::min<std::uintptr_t>(object.begin, info->dlpi_addr + segment.p_vaddr);
          object.end =
              std::max<std::uintptr_t>(object.end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
        }
        static_cast<std::vector<LoadedObject>*>(list)->push_back(object);
        return 0;
      },
      &objects);
  return objects;
}

/// Code that no object holds, such as a JIT compiler's, counts as one of a page.
LoadedObject object_at(const void* address) {
  for (const LoadedObject& object : loaded_objects()) {
    if (object.holds(address)) return object;
  }
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(address) / 4096 * 4096;
  return {.begin = page, .end = page + 4096};
}

void* handle_of(const LoadedObject& object) {
  if (object.path == nullptr || *object.path == '\0') return nullptr;
  return dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
}

/// The definition in an object, or in a library that it needs, unless that is our own.
void* definition_near(const LoadedObject& object, const char* name) {
  void* const handle = handle_of(object);
  if (handle == nullptr) return nullptr;
  void* const address = dlsym(handle, name);
  dlclose(handle);
  return address == nullptr || object_at(reinterpret_cast<void*>(&object_at)).holds(address) ? nullptr
                                                                                             : address;
}

void* definition_for(const LoadedObject& caller, const char* name) {
  // The global scope comes first, as for the loader. But cuBLAS's symbols carry its major version, so a
  // caller that needs one cuBLAS never gets another's.
  void* const global = dlsym(RTLD_NEXT, name);
  if (global != nullptr && !object_at(global).is_cublas()) return global;
  if (void* const own = definition_near(caller, name)) return own;
  if (global != nullptr) return global;

  // After a tail call, or through a pointer, the code that we return to need not know the library.
  for (const LoadedObject& object : loaded_objects()) {
    if (void* const address = definition_near(object, name)) return address;
  }
  return nullptr;
}

}  // namespace

const Binding& Routine::bind(const void* caller) {
  const Binding* first = bindings_.load(std::memory_order_acquire);
  for (const Binding* known = first; known != nullptr; known = known->next) {
    if (LoadedObject{.begin = known->begin, .end = known->end}.holds(caller)) return *known;
  }

  // No lock is held here: the loader takes its own, and a library's constructor may multiply.
  static constexpr Binding missing;
  const LoadedObject object = object_at(caller);
  void* const address = definition_for(object, name_);
  dlerror();
  if (address == nullptr) return missing;
  handle_of(object_at(address));  // never closed
  auto* const binding = new Binding{object.begin, object.end, address, object.is_cublas(), first};
  while (!bindings_.compare_exchange_weak(binding->next, binding)) {
  }
  return *binding;
}

void* Routine::require(const void* caller) {
  if (void* const address = bind(caller).address) return address;
  say(std::string{name_} + " was called, and no library that the program has loaded defines it");
  std::_Exit(127);
}

const char* object_path(const void* address) { return object_at(address).path; }

}  // namespace checkmat::detail::preload
