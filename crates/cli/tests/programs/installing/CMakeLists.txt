cmake_minimum_required(VERSION 3.16)
project(user C Fortran)

find_package(Skewline 1000 QUIET)
if(Skewline_FOUND)
  message(FATAL_ERROR "a version that does not exist was found")
endif()
find_package(Skewline 0.1 REQUIRED)

add_executable(both both.c)
target_link_libraries(both Skewline::api Skewline::papi)

# It includes the module's source itself.
add_executable(sequence sequence.f90)
target_link_libraries(sequence Skewline::api)
add_library(module OBJECT ${Skewline_FORTRAN_MODULE_SOURCE})
set_target_properties(module PROPERTIES Fortran_MODULE_DIRECTORY modules)

add_custom_target(
  measure COMMAND Skewline::skewline run -q -o run -- $<TARGET_FILE:both>
  COMMENT "Measuring")
