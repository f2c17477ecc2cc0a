# The completion scripts are built into gridctl, and laid out under build/share as they are installed.
set(share ${PROJECT_BINARY_DIR}/share)
set(place_for_bash bash-completion/completions/gridctl)
set(place_for_zsh zsh/site-functions/_gridctl)
set(place_for_fish fish/vendor_completions.d/gridctl.fish)
set(arrays "")
foreach(shell bash zsh fish)
  configure_file(gridctl.${shell} ${share}/${place_for_${shell}} COPYONLY)
  file(READ gridctl.${shell} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
  string(APPEND arrays "static const unsigned char script_for_${shell}[] = {${bytes} 0};\n")
endforeach()
file(CONFIGURE OUTPUT ${GRIDD_GENERATED}/completion_scripts.h CONTENT "${arrays}")

configure_file(${PROJECT_SOURCE_DIR}/docs/gridd.1.in ${share}/man/man1/gridd.1 @ONLY)
add_custom_command(OUTPUT ${share}/man/man1/gridctl.1
  COMMAND gridctl __manual > ${share}/man/man1/gridctl.1
  DEPENDS gridctl)
add_custom_target(manual_pages ALL DEPENDS ${share}/man/man1/gridctl.1)
