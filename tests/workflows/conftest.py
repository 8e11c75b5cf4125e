import pytest

from subpixel_ref.workflows import batch_image


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def measured(monkeypatch):
    """The records that `measure` has been given in this process."""

    def measure(record, **options):
        records.append(record)
        return real_measure(record, **options)

    records, real_measure = [], batch_image.measure
    monkeypatch.setattr(batch_image, "measure", measure)
    return records
