"""Runs the parts of the evaluation, and prints their tables."""

from collections.abc import Collection

from yawline.errors import InputError
from yawline_services.evaluation import cameras, codebook, codebook_paper, detector, faces, gpr_paper, normalizer
from yawline_services.evaluation.study import Study
from yawline_services.tables import print_table
from yawline_services.training.datasets import require

PARTS = {
    "faces": faces.tables,
    "detector": detector.tables,
    "codebook": codebook.tables,
    "codebook-paper": codebook_paper.tables,
    "normalizer": normalizer.tables,
    "gpr-paper": gpr_paper.tables,
    "cameras": cameras.tables,
}


def evaluate(study: Study, only: Collection[str]) -> None:
    if unknown := set(only) - PARTS.keys():
        raise InputError(f"there is no part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    require(study.data)
    for name in only or PARTS:
        for table in PARTS[name](study):
            print_table(*table)
