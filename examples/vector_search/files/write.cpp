#include "vector_search/files/write.hpp"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <list>
#include <random>

#include "vector_search/files/input.hpp"

namespace example {
namespace {

namespace fs = std::filesystem;

std::string npy_header(char kind, std::size_t rows, std::size_t columns) {
  constexpr std::size_t alignment = 64, version_and_length_bytes = 4;
  std::string dict = std::string("{'descr': '<") + kind + "4', 'fortran_order': False, 'shape': (" +
                     std::to_string(rows) + ", " + std::to_string(columns) + "), }";
  dict.append(alignment - 1 - (npy_magic.size() + version_and_length_bytes + dict.size()) % alignment, ' ') += '\n';
  return std::string(npy_magic) + std::string{1, 0, static_cast<char>(dict.size()), 0} + dict;
}

// Such as a pipe or /dev/null, which cannot be replaced by renaming.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_standard_output(path) || fs::is_other(path, ignored);
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path canonical = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::path(path) : canonical;
}

[[noreturn]] void fail_to_write(const std::string& path) {
  throw FileError(path, std::string("cannot be written: ") + std::strerror(errno));
}

void write_bytes(const fs::path& target, const OutputFile& file) {
  std::ofstream stream(target, std::ios::binary);
  stream << file.bytes;
  stream.close();
  if (!stream) fail_to_write(file.path);
}

// A file beside its final place, which is removed unless it gets there.
class Draft {
 public:
  explicit Draft(const std::string& path)
      : final_(resolved(path)), draft_(final_.string() + ".part" + std::to_string(std::random_device()())) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove(draft_, ignored);
  }

  void write(const OutputFile& file) const { write_bytes(draft_, file); }
  void publish() const { fs::rename(draft_, final_); }

 private:
  fs::path final_, draft_;
};

}  // namespace

template <class Number>
OutputFile format_matrix(const std::string& path, const std::vector<Number>& values, std::size_t columns) {
  static_assert(sizeof(Number) == 4);
  const std::string ending = extension_of(path);
  if (ending == ".npy") {
    const char kind = std::is_floating_point_v<Number> ? 'f' : std::is_signed_v<Number> ? 'i' : 'u';
    std::string bytes = npy_header(kind, values.size() / columns, columns);
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number));
    return {path, std::move(bytes)};
  }
  std::ostringstream text;
  const char separator = ending == ".csv" ? ',' : '\t';
  for (std::size_t i = 0; i < values.size(); ++i) text << values[i] << ((i + 1) % columns == 0 ? '\n' : separator);
  return {path, text.str()};
}

template OutputFile format_matrix(const std::string&, const std::vector<std::uint32_t>&, std::size_t);
template OutputFile format_matrix(const std::string&, const std::vector<std::int32_t>&, std::size_t);
template OutputFile format_matrix(const std::string&, const std::vector<float>&, std::size_t);

void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs) {
  std::vector<std::string> taken = inputs;
  for (const std::string& path : outputs) {
    if (path.empty() || is_stream(path)) continue;
    const std::string ending = extension_of(path);
    if (ending.find("vecs") != std::string::npos || ending.find("bin") != std::string::npos || ending == ".npz") {
      throw FileError(path, "results are written as .npy or as text, not as " + ending);
    }
    if (std::error_code ignored; fs::is_directory(path, ignored)) throw FileError(path, "is a folder");
    for (const std::string& other : taken) {
      if (!other.empty() && resolved(other) == resolved(path)) throw FileError(path, "would overwrite " + other);
    }
    Draft(path).write({path, ""});
    taken.push_back(path);
  }
}

void write_files(const std::vector<OutputFile>& files) {
  std::list<Draft> drafts;
  for (const OutputFile& file : files) {
    if (!is_stream(file.path)) drafts.emplace_back(file.path).write(file);
  }
  for (const OutputFile& file : files) {
    if (is_standard_output(file.path)) {
      if (!(std::cout << file.bytes << std::flush)) fail_to_write("standard output");
    } else if (is_stream(file.path)) {
      write_bytes(file.path, file);
    }
  }
  for (const Draft& draft : drafts) draft.publish();
}

}  // namespace example
