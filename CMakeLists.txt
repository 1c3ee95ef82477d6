cmake_minimum_required(VERSION 3.22)
project(muster VERSION 0.1.0 LANGUAGES C CXX)

option(MUSTER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(MUSTER_TESTS "Build the unit tests and benchmarks" OFF)
option(MUSTER_FUZZ "Build the fuzz targets with libFuzzer, which takes clang" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Assertions stay on in every build, so the flags are ours and not CMake's Release set.
add_compile_options(-g -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes> $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)
add_compile_definitions(_GNU_SOURCE MUSTER_VERSION="${PROJECT_VERSION}")
if(MUSTER_SANITIZE)
    add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
else()
    add_compile_options(-O2 -ftree-vectorize -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong
                        -fstack-clash-protection)
    add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack,--as-needed)
    # The core's inner loops cross many small files.
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()
if(MUSTER_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED) # It has no pkg-config file.
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET glib-2.0 libcurl libmicrohttpd libpcre2-8 libxxhash yaml-0.1
                  zlib)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/cli/main\\.c$")
add_library(muster_library STATIC ${sources})
target_include_directories(muster_library PUBLIC src)
target_link_libraries(muster_library PUBLIC PkgConfig::LIBRARIES simdjson::simdjson ${CSV_LIBRARY} m)
include(cmake/assets.cmake)

add_executable(muster src/cli/main.c)
target_link_libraries(muster muster_library)
add_subdirectory(packaging)

if(MUSTER_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
    add_subdirectory(tests/faults)
    add_subdirectory(tests/cel)
    add_subdirectory(bench)
endif()
if(MUSTER_TESTS OR MUSTER_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
