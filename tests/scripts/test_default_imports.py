"""Which imports of a file name its default export."""

import pytest

from embedlint.scripts.wrappers import local_names


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("import Player from './video-frame'", ["Player"]),
        ("import Player, { size } from './video-frame'", ["Player"]),
        ("import { default as Player } from './video-frame'", ["Player"]),
        ("const { default: Player } = require('./video-frame')", ["Player"]),
        ("import { VideoFrame } from './video-frame'", ["VideoFrame"]),
        ("import { useSize } from './video-frame'", []),
    ],
)
def test_only_the_default_export_is_followed(statement, names):
    assert list(local_names(["default"], statement, "video-frame")) == names
