"""Flags are added to each RUN instruction of a Dockerfile, and to nothing that looks like one."""

import random

from builder.context.run_mounts import add_run_flags

# `@` marks where the flags belong.
INSTRUCTIONS = [
    "",
    "# RUN is mentioned in a comment, which does not continue \\",
    "FROM base AS runner",
    "RUN@ true",
    "  run@\t--network=host true",
    'RUN@ ["echo", "RUN x"]',
    "RUN@ \\\n  true",
    "RUN@ echo \\  \n# a comment\n\nRUN inside",
    "ENV A=b \\\nRUN =c",
    "RUN@ <<EOF\nRUN inside \\\nEOF",
    "RUN@ cat <<-'ONE' >a && \\\n  cat <<TWO\n\tRUN inside\n\tONE\nRUN inside\nTWO",
    'COPY <<"EOF" /Dockerfile\nRUN inside\nEOF',
    'RUN@ echo "a <<quoted" $((1<<2))',
    "RUNNER x",
]


def test_any_sequence_of_instructions():
    chance = random.Random(1)
    for _ in range(500):
        escape = chance.choice("\\`")
        lines = ["# syntax=a/b", f"# escape={escape}", *chance.choices(INSTRUCTIONS, k=6)]
        marked = "\n".join(lines).replace("\\", escape)
        assert add_run_flags(marked.replace("@", ""), "--x") == marked.replace("@", " --x")
