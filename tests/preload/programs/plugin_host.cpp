// Usage: preload_plugin_host FUNCTION PLUGIN...
// Loads each plug-in as Python does, outside the global scope unless PLUGINS_ARE_GLOBAL is set, and calls it.
// It has no BLAS of its own.

#include <cstdlib>

#include <dlfcn.h>
#include <unistd.h>

int main(int argc, char** argv) {
  for (int k = 2; k < argc; ++k) {
    void* const plugin =
        dlopen(argv[k], RTLD_NOW | (std::getenv("PLUGINS_ARE_GLOBAL") != nullptr ? RTLD_GLOBAL : RTLD_LOCAL));
    if (plugin == nullptr) return 1;
    reinterpret_cast<void (*)()>(dlsym(plugin, argv[1]))();
    dlclose(plugin);
  }
  return chdir("/");
}
