import { Argument } from 'commander';
import type { CommandDefinition } from '../define.ts';

/** Each script only asks `landfall __complete`, so one that was saved stays right after an upgrade. */
const completionScripts = {
  bash: `_landfall() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done < <(landfall __complete "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F _landfall landfall
`,
  zsh: `#compdef landfall
_landfall() {
  local -a lines
  lines=("\${(@f)$(landfall __complete "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $lines[-1] == :0 ]]; then _files; return; fi
  lines=("\${(@)lines[1,-2]/$'\\t'/:}")
  _describe landfall lines
}
if [[ $funcstack[1] == _landfall ]]; then _landfall "$@"; else compdef _landfall landfall; fi
`,
  fish: `function __landfall_complete
  set -l typed (commandline -ct)
  set -l lines (landfall __complete (commandline -opc)[2..] "$typed" 2>/dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$typed"
  else
    string match -v -- ':*' $lines
  end
end
complete -c landfall -f -a '(__landfall_complete)'
`,
};

export const completionCommand: CommandDefinition = {
  name: 'completion',
  summary: "Print a shell's completion script",
  description:
    "Prints a script that completes commands, flags, namespaces and targets. kubectl's own completion covers `kubectl landfall`.",
  examples: [
    'source <(landfall completion bash)',
    'source <(landfall completion zsh)',
    'landfall completion fish > ~/.config/fish/completions/landfall.fish',
  ],
  configure(command) {
    command.addArgument(new Argument('<SHELL>', 'the shell').choices(Object.keys(completionScripts)));
  },
  load:
    async () =>
    async ([shell]: [keyof typeof completionScripts]) => {
      process.stdout.write(completionScripts[shell]);
      return 0;
    },
};
