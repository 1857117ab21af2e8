"""Argument parsing that tells negative numbers from options."""

import re
from typing import Any

from typer.core import TyperCommand, TyperOption

_OPTION_PATTERN = re.compile(r"-(?!\.?\d).", re.DOTALL)


class StrictCommand(TyperCommand):
    """A command that reads `-1.5` as a value, and any other token that starts with `-` as an option.

    An unknown option is therefore a usage error and never becomes an id, a path or another option's value. Such a value
    is passed after `--`, or as `--option=value`.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options_with_value = {
            name
            for parameter in self.params
            if isinstance(parameter, TyperOption) and not parameter.is_flag
            for name in parameter.opts
        }
        option_tokens: list[str] = []
        positional_tokens: list[str] = []
        tokens = iter(args)
        for token in tokens:
            if token == "--":
                positional_tokens.extend(tokens)
            elif token in options_with_value:
                value = next(tokens, None)
                if value is None or _OPTION_PATTERN.match(value):
                    ctx.fail(f"Option {token} requires a value. Pass one that starts with '-' as {token}=VALUE.")
                option_tokens += [token, str(value)]
            else:
                (option_tokens if _OPTION_PATTERN.match(token) else positional_tokens).append(token)
        return super().parse_args(ctx, [*option_tokens, "--", *positional_tokens])
