from operations import progress


def test_a_log_gets_whole_lines_while_the_work_goes_on(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 0)

    with progress.bar("Rows", 4, " rows") as bar:
        bar.update(1)
        meanwhile = capsys.readouterr().err
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LOG_LINES", 3600)
        bar.update(1)
        bar.update(2)

    assert [line.partition(" [")[0] for line in meanwhile.split("\n")] == ["Rows:   0% 0/4", "Rows:  25% 1/4", ""]
    assert capsys.readouterr().err.startswith("Rows: 100% 4/4")
