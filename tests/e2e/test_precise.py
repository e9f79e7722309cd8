

def test_the_self_check_compares_what_this_machine_has():
    text = run(ROOT / "scripts" / "self-check", SKIDLESS)
    assert "Samples on cpu-clock (cpu-clock):" in text and text.endswith("agree.\n")
