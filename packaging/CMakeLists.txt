# What `make install` installs, and `make package` puts in a .deb.
include(GNUInstallDirs)

set(man_page ${CMAKE_CURRENT_BINARY_DIR}/muster.1.gz)
add_custom_command(OUTPUT ${man_page}
                   COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man.sh $<TARGET_FILE:muster> ${PROJECT_VERSION} > muster.1
                   COMMAND gzip -9 --no-name --force muster.1
                   DEPENDS muster man.sh muster.1.in)
add_custom_target(manual DEPENDS ${man_page})

# kubectl runs a program of this name as `kubectl muster`.
file(CREATE_LINK muster ${CMAKE_CURRENT_BINARY_DIR}/kubectl-muster SYMBOLIC)

install(TARGETS muster)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kubectl-muster TYPE BIN)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completions/muster.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME muster)
# Debian's zsh looks in vendor-completions under /usr, and in site-functions under /usr/local.
install(CODE "if(CMAKE_INSTALL_PREFIX STREQUAL /usr)
                  set(zsh_folder vendor-completions)
              else()
                  set(zsh_folder site-functions)
              endif()")
install(FILES completions/_muster DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder})
install(DIRECTORY ../deploy/crds ../examples DESTINATION ${CMAKE_INSTALL_DATADIR}/muster)
install(FILES ../deploy/muster.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/muster)
install(DIRECTORY ../docs/ TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Muster project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gang scheduler for Kubernetes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Starts the pods of a job together or not at all. The same program plans from\n\
manifests and replays job traces without a cluster.")
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
include(CPack)
