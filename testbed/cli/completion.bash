#!/bin/bash
# Completion for lambdabed. Verbs, options and methods come from the command's own help.

_lambdabed() {
    local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} choices='' data
    data=$(dirname "$(realpath "$(type -P "$1")")")/../share/lambdabed
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --sbatch ]]; then
        choices=$(sbatch --help 2>/dev/null | grep -o -- ' --[a-z-]*=\?')
        compopt -o nospace 2>/dev/null
    elif [[ $word == -* ]]; then
        choices=$("$1" "$verb" --help 2>/dev/null | grep -o '^  --[a-z-]*')
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --@(plan|method) ]]; then
        choices=$("$1" "$verb" --help 2>/dev/null |
            sed -nE "s/,| or |\([^)]*\)/ /g; s/^  ${COMP_WORDS[COMP_CWORD - 1]} METHOD//p")
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --on ]]; then
        choices=slurm
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --group ]]; then
        choices=$(compgen -g -- "$word")
    elif [[ $verb == @(run|up|check|compare|graph|plan|validate) ]]; then
        [[ $verb == @(compare|validate) ]] && choices=$(basename -s .yaml "$data"/experiments/*)
        choices+=" $(basename -s .yaml "$data"/topologies/*)"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _lambdabed lambdabed
