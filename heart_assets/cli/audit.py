"""`heart audit`: what is wrong with some files, as text or JSON."""

import argparse
import json
from typing import Any

from heart_assets.audit.findings import counted
from heart_assets.audit.preparation import bundled_references
from heart_assets.audit.without_study import FilesAudit, audit_files
from heart_assets.cli.findings import print_findings, write_any_text
from heart_assets.reading import read_table
from heart_assets.reading.source import distinct_names

JSON_VERSION = 1


def execute(arguments: argparse.Namespace) -> int:
    sources = [read_table(file, arguments.table, arguments.encoding) for file in arguments.files]
    result = _as_data(audit_files(sources, arguments.outcome, bundled_references()))
    if arguments.json:
        print(json.dumps(result, indent=2))
        return 0
    write_any_text()
    for file in result["files"]:
        print(
            f"{file['file']}: {counted(file['rows'], 'row')}, "
            f"{counted(len(file['columns']), 'column')}, {counted(file['patients'], 'patient')}"
        )
        print_findings(found for found in result["findings"] if found["file"] == file["file"])
        print()
    if len(sources) > 1:
        print(
            f"Together: {counted(result['rows'], 'row')}, {counted(result['patients'], 'patient')}"
        )
        between = [found for found in result["findings"] if found["file"] is None]
        print_findings(between)
        shared = any(found["kind"] == "repeated_patients" for found in between)
        print("" if shared else "  No patient is in two files.\n")
    print("The files are unchanged. Each action is what a study of them does by default.")
    return 0


def _as_data(audit: FilesAudit) -> dict[str, Any]:
    names = distinct_names([file.audit.source.name for file in audit.files])
    files, findings = [], []
    for name, file in zip(names, audit.files, strict=True):
        findings += [{"file": name} | found.record() for found in file.findings]
        files.append(
            {
                "file": name,
                "rows": len(file.outcome),
                "patients": int(file.audit.identity.patient.max()) + 1,
                "columns": {column: found.role for column, found in file.roles.items()},
            }
        )
    return {
        "version": JSON_VERSION,
        "rows": sum(len(file.outcome) for file in audit.files),
        "patients": audit.patients,
        "files": files,
        "findings": findings + [{"file": None} | found.record() for found in audit.between],
    }
