// Writing results, so that a run leaves all of its files or none.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace example {

// A file's path and all of its bytes.
struct OutputFile {
  std::string path, bytes;
};

inline bool is_standard_output(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

// A matrix as its path's ending asks: .npy, text with commas for .csv, and otherwise text with tabs.
// Defined for std::uint32_t, std::int32_t and float.
template <class Number>
OutputFile format_matrix(const std::string& path, const std::vector<Number>& values, std::size_t columns);

// Fails now, rather than after a long search, if an output cannot be written or would replace an input or another.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// Writes each file under a temporary name, and renames them once all are whole.
void write_files(const std::vector<OutputFile>& files);

}  // namespace example
