# Compiles the files of src/report/assets into the library, so that the program needs nothing beside it.
set(asset_folder ${PROJECT_SOURCE_DIR}/src/report/assets)
file(GLOB asset_files CONFIGURE_DEPENDS ${asset_folder}/*)
add_custom_command(
    OUTPUT assets.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${asset_folder} -DOUTPUT=assets.c -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${asset_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    VERBATIM)
target_sources(muster_library PRIVATE assets.c)
