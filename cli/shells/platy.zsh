#compdef platy
# Completes platy in zsh. The program itself says what fits.
_platy() {
  local -a lines
  local program=${(Q)words[1]}
  lines=("${(@f)$(printf '%s\0' "${(@Q)words[2,CURRENT-1]}" "$PREFIX" |
    "${program/#\~\//$HOME/}" complete-words 2>/dev/null)}")
  case $lines[1] in
    files) compset -P '--*='; _files ;;
    folders) compset -P '--*='; _files -/ ;;
    words)
      lines=("${(@)lines[2,-1]//:/\\:}")
      lines=("${(@)lines/$'\t'/:}")
      _describe platy lines
      ;;
  esac
}

# From $fpath this file is the function's body; it may also be sourced.
if [[ $funcstack[1] == _platy ]]; then
  _platy "$@"
else
  compdef _platy platy
fi
