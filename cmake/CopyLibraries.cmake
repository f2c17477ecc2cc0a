# Copies those of `libraries`, and of the libraries that they need, that lie under `prefix` to `destination`.
cmake_minimum_required(VERSION 3.24)

list(FILTER libraries INCLUDE REGEX "\\.so")
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${libraries} RESOLVED_DEPENDENCIES_VAR needed UNRESOLVED_DEPENDENCIES_VAR unresolved
     CONFLICTING_DEPENDENCIES_PREFIX conflicting
     PRE_EXCLUDE_REGEXES "^lib(gcc_s|gomp|stdc\\+\\+)\\.") # these must match the compiler
file(MAKE_DIRECTORY ${destination})
foreach(library IN LISTS libraries needed)
  cmake_path(IS_PREFIX prefix ${library} NORMALIZE is_private)
  if(is_private)
    # The loader asks for a library by its soname, which is one of the links beside it.
    string(REGEX REPLACE "\\.so[.0-9]*$" ".so.*" pattern ${library})
    file(GLOB names ${pattern})
    file(COPY ${names} DESTINATION ${destination} FOLLOW_SYMLINK_CHAIN)
  endif()
endforeach()
