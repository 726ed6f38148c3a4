# Builds known.c as a plugin's own project would: with the flags of Score-P's program.
cmake_minimum_required(VERSION 3.18)
project(known C)

find_program(CONFIG scorep-config REQUIRED)
execute_process(COMMAND ${CONFIG} --cppflags OUTPUT_VARIABLE FLAGS)
execute_process(COMMAND ${CONFIG} --libs OUTPUT_VARIABLE LIBRARIES)
separate_arguments(FLAGS UNIX_COMMAND "${FLAGS}")
separate_arguments(LIBRARIES UNIX_COMMAND "${LIBRARIES}")

add_library(new21 MODULE $ENV{SOURCES}/known.c)
target_compile_options(new21 PRIVATE ${FLAGS} -DSCOREP=1)
target_link_libraries(new21 PRIVATE ${LIBRARIES})
