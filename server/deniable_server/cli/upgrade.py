"""`deniable upgrade`: rewrite a schema of format 1 or 2 as format 3, keeping its comments."""

from argparse import ArgumentParser, Namespace

from deniable_server.text.history import history_changes
from deniable_server.text.statement import Section
from deniable_server.text.statement_text import as_text
from deniable_server.tools.planning.schema_file import SchemaFile
from deniable_shared.errors import DeniableError, SchemaError
from deniable_shared.schema import Schema


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("schema", help="the schema file")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def run(arguments: Namespace) -> int:
    file = SchemaFile(arguments.schema)
    if file.schema.format >= 3:
        print(f"{file.path} has format 3 already.")
        return 0
    text = file.upgraded()
    try:
        schema = Schema.parse(text, file.path)
    except SchemaError as error:
        raise DeniableError(
            f"{error}. The file is unchanged; edit that, and upgrade again"
        ) from None
    title = f"{file.path} is unchanged. As format 3:"
    if not arguments.dry_run:
        file.write(file.path, text)
        title = f"{file.path} now has format 3. Register it before the app ships."
    print(as_text(None, [Section(title, bullets=history_changes([file.schema], schema))]))
    return 0
