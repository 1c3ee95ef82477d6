# Bash completion for muster. It reads the program's own --help, so it knows every command and flag.

_muster_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

_muster_words() {
    mapfile -t COMPREPLY < <(compgen -W "$2" -- "$1")
}

_muster() {
    local program=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]} help line
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _muster_words "$word" "$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
        return
    fi

    # Bash splits --flag=value into three words.
    [[ $word == = ]] && word=
    [[ $flag == = ]] && flag=${COMP_WORDS[COMP_CWORD - 2]}
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -E '^ +-')
    if [[ $word == -* ]]; then
        _muster_words "$word" "$(sed -E 's/^ +(-., )?(--[a-z-]+).*/\2/' <<<"$help")"
        return
    fi

    [[ $flag =~ ^--?[a-z][a-zA-Z-]*$ ]] || return 0
    line=$(grep -E -m 1 -- "^ +(-., )?${flag}[,= ]" <<<"$help")
    if [[ $line =~ --[a-z-]+[=\ ](FILE|DIR) ]]; then
        _muster_files "$word"
    elif [[ $line =~ --[a-z-]+[=\ ]([a-z]+(\|[a-z]+)+) ]]; then
        _muster_words "$word" "${BASH_REMATCH[1]//|/ }"
    fi
}

complete -F _muster muster kubectl-muster
