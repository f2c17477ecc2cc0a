# shellcheck shell=bash
# Completion of gridctl for bash.
_gridctl() {
    local line=${COMP_LINE:0:COMP_POINT} words candidate
    # COMP_WORDS is cut at each = and : too. Without -r, a space after a backslash stays in its word.
    # shellcheck disable=SC2162
    read -a words <<<"$line"
    [[ $line != *[^\\]' ' ]] || words+=('')
    local kept=${words[-1]%"${words[-1]##*[=:]}"}
    COMPREPLY=()
    while IFS=$'\t' read -r candidate _; do
        case $candidate in
        :files) compopt -o default ;;
        :folders) compopt -o dirnames ;;
        *) COMPREPLY+=("${candidate#"$kept"}") ;;
        esac
    done < <("${1/#\~/$HOME}" __complete -- "${words[@]:1}" 2>/dev/null)
}
complete -F _gridctl gridctl
