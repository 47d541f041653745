"""Folders that share a database each have their own settings."""


def test_a_folder_without_settings_is_told_that_the_defaults_apply(bare, postgres, caplog):
    bare("init")
    bare("patches")
    assert not caplog.messages

    bare("patches", "--workspace", "job")
    [warning] = caplog.messages
    assert "job/settings.yaml was missing, so the default gate" in warning

    (bare.folder / "checkout").mkdir()
    bare.write("checkout/settings.yaml", "gate: {min_tasks: 2}")
    bare("patches", "--workspace", "checkout")
    assert caplog.messages == [warning]
