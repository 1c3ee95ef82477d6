# The driver of tools/cel_conformance.py. It is no test of its own, since the specification's files are not kept here.
add_executable(cel_driver driver.c)
target_link_libraries(cel_driver muster_library)
