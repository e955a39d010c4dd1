import numpy as np
import pytest
import soundfile
from transformers import pipeline

from datasets_scripts import load_dialogs
from krtod.__main__ import main
from modeling_krtod import InputError
from modeling_krtod.audio import SAMPLING_RATE, read_audio
from modeling_krtod.dialog import write_dialogs
from modeling_krtod.training.speech_noise import SpeechNoise, Voice

WHISPER = "openai/whisper-tiny"
VOICE = "en_US-ljspeech-medium"


@pytest.fixture(scope="module")
def voice():
    pytest.importorskip("piper", reason="needs the speech extra: pip install 'krtod[speech]'")
    return Voice(VOICE)


def test_any_rate_and_channel_count_is_read_as_the_same_sound(tmp_path):
    def tone(rate):
        return 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    for rate in (8_000, 44_100):
        soundfile.write(tmp_path / "tone.wav", np.stack([tone(rate)] * 2, axis=1), rate)
        np.testing.assert_allclose(read_audio(tmp_path / "tone.wav"), tone(SAMPLING_RATE), atol=1e-3)


def test_unreadable_audio_is_named(tmp_path):
    (tmp_path / "text.wav").write_text("hello")
    for name, cause in (("text.wav", "not audio"), ("absent.wav", "No such file")):
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_audio(tmp_path / name)


def test_a_spoken_wav_reaches_the_right_state_and_silence_keeps_it(d3st_run, voice, tmp_path):
    soundfile.write(tmp_path / "turn.wav", voice("I want something in the north."), SAMPLING_RATE)
    soundfile.write(tmp_path / "silence.wav", np.zeros(SAMPLING_RATE), SAMPLING_RATE)
    tracker = pipeline("dialog-state-tracking", model=str(d3st_run / "model"), trust_remote_code=True)
    earlier = [{"role": "user", "content": "it should be cheap"}, {"role": "assistant", "content": "okay what else"}]
    result = tracker([*earlier, {"role": "user", "audio": tmp_path / "turn.wav"}], recognizer=WHISPER)
    assert "north" in result["heard"].lower()
    assert result["state"] == {"table-price": "cheap", "table-area": "north"}
    result = tracker([*earlier, {"role": "user", "audio": tmp_path / "silence.wav"}], recognizer=WHISPER)
    assert (result["heard"], result["state"]) == ("", {"table-price": "cheap"})


def test_speak_makes_training_pairs_and_never_hears_a_text_twice(voice, tmp_path, monkeypatch):
    turns = [{"user": "", "system": "hello"}, {"user": "a table for two please", "state": {"table-area": "north"}}]
    write_dialogs([{"id": "d", "turns": turns}], tmp_path / "written.jsonl")
    main(
        ["speak", str(tmp_path / "written.jsonl"), "--output", str(tmp_path / "spoken.jsonl"), "--recognizer", WHISPER]
    )
    opening, turn = load_dialogs(tmp_path / "spoken.jsonl")[0]["turns"]
    assert opening["user"] == "" and turn["state"] == turns[1]["state"]
    assert turn["transcript"] == turns[1]["user"] != turn["user"] and "table" in turn["user"]

    asked = []
    monkeypatch.setattr(SpeechNoise, "_listener", lambda _, recordings: asked.extend(recordings) or ["new"])
    noise = SpeechNoise(tmp_path / "speech-cache", [VOICE], WHISPER)
    assert noise([turns[1]["user"], "more", "more"]) == [turn["user"], "new", "new"]
    assert len(asked) == 1
