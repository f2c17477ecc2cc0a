#compdef gridctl
# Completion of gridctl for zsh.
_gridctl() {
    local -a lines
    lines=(${(f)"$(${~words[1]} __complete -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    case $lines[1] in
    :files) compset -P '--[^=]#='; _files ;;
    :folders) compset -P '--[^=]#='; _files -/ ;;
    *)
        lines=(${${lines%$'\t'}/$'\t'/:})
        _describe gridctl lines
        ;;
    esac
}

if [[ $funcstack[1] == _gridctl ]]; then
    _gridctl "$@"
else
    compdef _gridctl gridctl
fi
