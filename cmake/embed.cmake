# Writes OUTPUT, a C file that holds every file of FOLDER, for src/report/asset.h. Run with `cmake -P`.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*)
set(text "#include \"report/asset.h\"\n\nconst struct asset assets[] = {\n")
foreach(name ${names})
    file(READ ${FOLDER}/${name} bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(APPEND text "    {\"${name}\", \"${bytes}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    {0},\n};\n")
