import pytest

from support.project import LOCAL
from woe_lib.flows.paper.design import Setup
from woe_lib.flows.paper.experiments import EXPERIMENTS
from woe_lib.flows.paper.files import check_files


def test_without_files_only_the_synthetic_part_runs(project):
    ran = project.woe("paper", "variance", "titanic", "--splits", 1, "--out", "p.html", *LOCAL)
    assert ran.code == 0, ran.err
    assert 'Skipping Titanic in "titanic". Save train.csv of the Kaggle competition' in ran.err
    assert "as diabetes.csv, and give its folder with --data" in ran.err
    assert "9 claims: 1 reproduced, 0 partly, 0 not reproduced, 8 skipped." in ran.out
    assert "4 audits: 10,000 explanations computed, 0 cached." in ran.out
    page = (project.folder / "p.html").read_text("utf-8")
    assert "Skipped for lack of titanic.csv" in page
    assert [number for number in range(1, 8) if f'id="figure-{number}"' in page] == [5]


def test_a_file_of_another_length_is_noted(project):
    (project.folder / "diabetes.csv").write_text("BMI,Outcome\n30,1\n20,0\n")
    (note,) = check_files([EXPERIMENTS["runs"]], Setup(project.folder, project.store, 1))
    assert note.startswith("diabetes.csv has 2 rows, not 768")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["titanik"], 'no experiment "titanik". Did you mean "titanic"?'),
        (["--data", "loans.csv"], "--data names loans.csv, which is not a folder"),
        (["--out", "nowhere/p.html"], "Give a file name in a folder that exists"),
        (["--out", "."], "Give a file name in a folder that exists"),
        (["--data", "."], 'churn.csv has no column "Exited", "RowNumber", "Surname". Replace it'),
    ],
)
def test_refusals_come_before_any_work(project, arguments, message):
    (project.folder / "churn.csv").write_text("customerID,tenure,Churn\na,1,No\nb,2,Yes\n")
    ran = project.woe("paper", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert not project.store.exists()


def test_the_help_names_every_experiment_and_file(project):
    text = "".join(project.woe("paper", "--help").out.split())
    files = [dataset.file for each in EXPERIMENTS.values() for dataset in each.datasets]
    assert [name for name in (*EXPERIMENTS, *files) if name not in text] == []
