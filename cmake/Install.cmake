# What `cmake --install` installs, and the packages that cpack makes of it.
include(GNUInstallDirs)

install(TARGETS platy)
install(FILES $<TARGET_FILE_DIR:platy>/platypus-mcp TYPE BIN)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS)

# The licences of the libraries that are compiled into the binary ask for their notices to go with it.
foreach(package libabsl-dev libc-ares-dev libcli11-dev libgrpc-dev libprotobuf-dev libre2-dev
        libtomlplusplus-dev libutf8proc-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices
    RENAME ${package} OPTIONAL)
endforeach()

set(share ${CMAKE_INSTALL_DATADIR})
install(FILES cli/shells/platy.bash DESTINATION ${share}/bash-completion/completions RENAME platy)
install(FILES cli/shells/platy.fish DESTINATION ${share}/fish/vendor_completions.d)
# Under /usr, Debian's zsh looks in a folder of its own. The prefix is known only when installing.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr/?$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/cli/shells/platy.zsh\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${share}/zsh/\${folder}\" RENAME _platy)")

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS common/base/version.h)
file(STRINGS common/base/version.h version_line REGEX kVersion)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" CPACK_PACKAGE_VERSION "${version_line}")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME platy-${CPACK_PACKAGE_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Platy maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "turns a backlog kept in git into verified commits")
set(CPACK_PACKAGE_DESCRIPTION "Platy has many coding agents work at once, each in its own worktree.
A merge queue tests the merged result, and the branch moves only to
commits that passed.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# The libraries are found from the binary. libpq is loaded only for a PostgreSQL store.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "bubblewrap, git")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libpq5)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
include(CPack)
