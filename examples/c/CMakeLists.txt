# A project of its own, built against an installed clprim. It needs no C++ compiler.
cmake_minimum_required(VERSION 3.21)
project(best_scores LANGUAGES C)

find_package(clprim REQUIRED)
add_executable(best_scores best_scores.c)
target_link_libraries(best_scores PRIVATE clprim::clprim)
