"""`python -m benchmarks [SECTION ...]` prints each section's tables, and writes them to docs/results/SECTION.md.

The exit code is 1 if one of those sections misses a target.
"""

import sys
from argparse import ArgumentParser
from importlib import import_module

from benchmarks.page import PAGE_FILE, describe_processor, format_table, read_results, replace_misses, write_results
from benchmarks.protocol import Selection
from benchmarks.target_check import build_miss_table, find_section_names

SELECTABLE_SECTIONS = ("forward", "published")
OPTIONAL_SECTIONS = ("gds", "library_speedup", "link_ablation", "rating_ablation")  # run only when named


def _validate_selection(parser: ArgumentParser, selection: Selection, section_names: list[str]) -> None:
    sections = [import_module(f"benchmarks.{name}") for name in section_names if name in SELECTABLE_SECTIONS]
    data_names = {name for section in sections for name in section.MODELS_BY_DATA}
    model_names = {
        name for section in sections for names in (section.GRIDS, *section.MODELS_BY_DATA.values()) for name in names
    }
    for selected_names, known_names in zip(selection, (data_names, model_names), strict=True):
        if unknown_names := set(selected_names) - known_names:
            parser.error(f"these sections have no {sorted(unknown_names)}; choose from {sorted(known_names)}")


def _run_section(section_name: str, selection: Selection) -> str:
    markdown_tables, section_arguments = [], [selection] if section_name in SELECTABLE_SECTIONS else []
    for title, table in import_module(f"benchmarks.{section_name}").generate_tables(*section_arguments):
        markdown_tables.append(format_table(title, table))
        print(markdown_tables[-1], flush=True)
    return "\n".join(markdown_tables)


def main() -> int:
    section_names = find_section_names()
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    help_text = f"{' '.join(section_names)}; default: all but {' '.join(OPTIONAL_SECTIONS)}"
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=help_text)
    for option, noun in (("--data", "data set"), ("--model", "model")):
        help_text = f"in {' and '.join(SELECTABLE_SECTIONS)}, measure only this {noun}; repeat it for more"
        parser.add_argument(option, action="append", default=[], help=help_text)
    parser.add_argument("--no-write", action="store_true", help="only print, and leave the docs unchanged")
    parser.add_argument("--check", action="store_true", help="measure nothing, and check the stored results")
    arguments = parser.parse_args()
    default_names = [name for name in section_names if arguments.check or name not in OPTIONAL_SECTIONS]
    requested_names = arguments.sections or default_names
    if unknown_names := set(requested_names) - set(section_names):
        parser.error(f"unknown sections {sorted(unknown_names)}; choose from {' '.join(section_names)}")
    selection = Selection(arguments.data, arguments.model)
    _validate_selection(parser, selection, requested_names)
    markdown_by_section = {}
    for name in requested_names:
        markdown_by_section[name] = read_results(name) if arguments.check else _run_section(name, selection)
        if not (arguments.no_write or arguments.check):
            write_results(name, markdown_by_section[name], describe_processor())
    if not arguments.no_write:
        stored_misses = build_miss_table({name: read_results(name) for name in section_names})
        PAGE_FILE.write_text(replace_misses(PAGE_FILE.read_text(), stored_misses))
    misses = build_miss_table(markdown_by_section)
    print(format_table("Missed targets", misses) if len(misses) else "Every target is met.")
    return 1 if len(misses) else 0


if __name__ == "__main__":
    sys.exit(main())
