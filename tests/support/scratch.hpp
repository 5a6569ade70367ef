#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace checkmat::test {

/// A temporary folder that goes away with the object.
class Scratch {
 public:
  Scratch() : folder_{(std::filesystem::temp_directory_path() / "checkmat-XXXXXX").string()} {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error{"cannot make " + folder_};
  }
  Scratch(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  /// Writes a new file and gives its path.
  [[nodiscard]] std::string file(std::string_view content, const std::string& name = "a.mtx") const {
    std::filesystem::remove(path(name));
    std::ofstream{path(name), std::ios::binary} << content;
    return path(name);
  }

  [[nodiscard]] auto file_count() const {
    return std::distance(std::filesystem::directory_iterator{folder_}, std::filesystem::directory_iterator{});
  }

 private:
  std::string folder_;
};

inline std::string content_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream{path, std::ios::binary}.rdbuf();
  return text.str();
}

}  // namespace checkmat::test
