"""Recognising a recording under another name, after trimming, or under other tracking settings.

Digests match identical video files and identical trace values. Sign sequences match the other
copies: the sensor noise in a skin trace is unique to a recording, and hardly depends on the exact
ROI. As in audio fingerprinting, a hash index proposes a frame offset, at which the sequences are
then compared.

Checkpoints store fingerprints, so any change to their values is a change of the file format.
"""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import correlate

from rppg.datasets.io.discovery import list_images
from rppg.datasets.recording import Recording
from rppg.files import compute_digest

DIFFERENCE_ORDER = 3  # attenuates a 72 bpm pulse at 30 fps about 280 times relative to noise
KEY_BITS, KEY_STRIDE = 32, 3  # differences of white noise are nearly independent 3 frames apart
MAX_RECORDINGS_PER_KEY = 8  # a more common key comes from a codec, and would be slow to check
MIN_OVERLAP_FRAMES = 128
SEGMENT_FRAMES = 32
MIN_NOISE_CORRELATION = 0.7
MIN_PULSE_CORRELATION = 0.6
# A periodic pattern alone must give this many more unequal signs than twice those of the match.
MIN_MARGIN_FRAMES = 10
MAX_PERIOD_FRAMES = 300
# The lengths of two moving averages, whose difference is a band-pass filter for the pulse.
PULSE_FILTER_FRAMES = 5, 21
STORED_PULSE_STRIDE = 8
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
SIGNS_PREFIX = "signs:"
HASHED_BLOCK_COUNT, HASHED_BLOCK_BYTES = 8, 2**16


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Identifies the content of a recording. Copies share a digest or have correlated signs.

    Attributes:
        digests: of the complete traces, of the video file, and of trace segments.
        noise_signs, pulse_signs: int8 (frames,) signs of the high-pass and band-pass filtered
            trace: 1, -1, or 0 for a missing value.
    """

    digests: tuple[str, ...] = ()
    noise_signs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))
    pulse_signs: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int8))

    def to_strings(self) -> list[str]:
        """Return the fingerprint as a checkpoint stores it: the digests, then the packed signs."""
        if not (row_count := len(self.noise_signs) // STORED_PULSE_STRIDE):
            return list(self.digests)
        noise, pulse = (
            signs[: row_count * STORED_PULSE_STRIDE].reshape(row_count, -1)
            for signs in (self.noise_signs, self.pulse_signs)
        )
        rows = np.c_[noise, pulse[:, 0]]
        packed = np.packbits(np.stack([rows > 0, rows < 0], axis=-1)).tobytes()
        return [*self.digests, SIGNS_PREFIX + base64.b64encode(packed).decode()]

    @classmethod
    def from_string(cls, text: str) -> Fingerprint:
        """Parse one entry of `to_strings`. Raises ValueError if `text` is malformed."""
        if not text.startswith(SIGNS_PREFIX):
            return cls((text,))
        packed = base64.b64decode(text.removeprefix(SIGNS_PREFIX), validate=True)
        bits = np.unpackbits(np.frombuffer(packed, np.uint8)).astype(np.int8)
        signs, row_length = bits[::2] - bits[1::2], STORED_PULSE_STRIDE + 1
        rows = signs[: len(signs) // row_length * row_length].reshape(-1, row_length)
        pulse = np.zeros_like(noise := rows[:, :-1].ravel())
        pulse[::STORED_PULSE_STRIDE] = rows[:, -1]
        return cls((), noise, pulse)


def compute_signs(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a `Fingerprint`'s noise and pulse signs from `rgb` (frames, rois, 3)."""
    if len(rgb) < MIN_OVERLAP_FRAMES:
        return np.zeros(0, np.int8), np.zeros(0, np.int8)
    is_visible = np.isfinite(rgb).all(axis=2, keepdims=True)
    red, green, blue = np.where(is_visible, rgb, 0).sum(axis=1).T
    is_grey = np.allclose(green, blue)
    with np.errstate(all="ignore"):
        # Landmark jitter changes the brightness, which a ratio of channels cancels.
        noise_source = np.where(green == 0, np.nan, green if is_grey else green / blue)
        pulse_source = np.where(green == 0, np.nan, green if is_grey else green / red)
        noise = _to_signs(
            np.diff(noise_source, DIFFERENCE_ORDER, append=[np.nan] * DIFFERENCE_ORDER)
        )
        short, long = (
            _compute_moving_average(pulse_source, length) for length in PULSE_FILTER_FRAMES
        )
        return noise, _to_signs(short - long)


def digest_segments(rgb: np.ndarray) -> list[str]:
    """Return hashes of some segments of `rgb` (frames, rois, 3), selected by winnowing.

    Two traces have a common hash if MIN_OVERLAP_FRAMES consecutive frames are equal and vary.
    """
    if len(rgb) < MIN_OVERLAP_FRAMES:
        return []
    bits = np.nan_to_num(rgb.astype(np.float32)).view(np.uint32)
    frame_sums = bits.sum(axis=(1, 2), dtype=np.uint64)
    multipliers = np.cumprod(np.full(SEGMENT_FRAMES, HASH_MULTIPLIER, np.uint64))
    segments = sliding_window_view(frame_sums, SEGMENT_FRAMES)
    change_counts = np.count_nonzero(segments[:, 1:] != segments[:, :-1], axis=1)
    sentinel = np.iinfo(np.uint64).max
    hashes = np.where(change_counts >= SEGMENT_FRAMES // 2, segments @ multipliers, sentinel)
    minima = sliding_window_view(hashes, MIN_OVERLAP_FRAMES - SEGMENT_FRAMES + 1).min(axis=1)
    return [f"{value:016x}" for value in np.unique(minima).tolist() if value != sentinel]


def digest_media_file(recording: Recording) -> str:
    """Return a digest of HASHED_BLOCK_COUNT blocks of the video, which may be gigabytes in size."""
    files = list_images(recording.media) or [recording.media]
    indices = np.linspace(0, len(files) - 1, HASHED_BLOCK_COUNT).astype(int)
    samples = [_read_block(files[index], block) for block, index in enumerate(indices)]
    return compute_digest(len(files), samples, recording.frame_selection)


def find_matches(
    first: Sequence[Fingerprint], second: Sequence[Fingerprint]
) -> set[tuple[int, int]]:
    """Return the index in `first` and the index in `second` of each pair with common frames."""
    indices_by_digest = defaultdict(list)
    for index, fingerprint in enumerate(first):
        for value in fingerprint.digests:
            indices_by_digest[value].append(index)
    matches = {
        (first_index, second_index)
        for second_index, fingerprint in enumerate(second)
        for value in fingerprint.digests
        for first_index in indices_by_digest.get(value, [])
    }
    for first_index, second_index, offset in _find_candidates(first, second, matches):
        if _match_at_offset(first[first_index], second[second_index], offset):
            matches.add((first_index, second_index))
    return matches


def _find_candidates(
    first: Iterable[Fingerprint], second: Iterable[Fingerprint], matches: set[tuple[int, int]]
) -> Iterator[tuple[int, int, int]]:
    """Yield the indices and the most frequent offset of each new pair that has common keys."""
    tables = [np.zeros((3, 0), np.int64)]
    for index, fingerprint in enumerate(first):
        if len(fingerprint.noise_signs):
            keys, frames = _compute_keys(fingerprint.noise_signs)
            tables.append(np.stack([keys, frames, np.full(len(keys), index)]))
    table = np.concatenate(tables, axis=1)
    sorted_keys, first_frames, first_indices = table[:, table[0].argsort()]
    for second_index, fingerprint in enumerate(second if len(sorted_keys) else []):
        keys, frames = _compute_keys(fingerprint.noise_signs)
        starts = sorted_keys.searchsorted(keys)
        counts = sorted_keys.searchsorted(keys, "right") - starts
        counts[counts > MAX_RECORDINGS_PER_KEY] = 0
        rows = np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)
        offsets = first_frames[rows] - np.repeat(frames, counts)
        votes = Counter(zip(first_indices[rows].tolist(), offsets.tolist(), strict=True))
        best_offsets = {index: offset for (index, offset), _ in reversed(votes.most_common())}
        for first_index, offset in best_offsets.items():
            if (first_index, second_index) not in matches:
                yield first_index, second_index, offset


def _compute_keys(signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the KEY_BITS-bit keys that occur once in `signs`, and the frame of each."""
    count = max(0, len(signs) - KEY_STRIDE * (KEY_BITS - 1))
    keys, is_positive = np.zeros(count, np.int64), signs > 0
    for bit in range(KEY_BITS):
        keys = keys << 1 | is_positive[KEY_STRIDE * bit :][:count]
    keys, frames, counts = np.unique(keys, return_index=True, return_counts=True)
    is_informative = (counts == 1) & (np.bitwise_count(keys) >= KEY_BITS // 4)  # a gap gives 0s
    return keys[is_informative], frames[is_informative]


def _match_at_offset(first: Fingerprint, second: Fingerprint, offset: int) -> bool:
    """Compare frame `offset + i` of `first` with frame `i` of `second`."""
    start = max(0, -offset)
    stop = min(len(second.noise_signs), len(first.noise_signs) - offset)
    if stop - start < MIN_OVERLAP_FRAMES:
        return False
    first_slice, second_slice = slice(start + offset, stop + offset), slice(start, stop)
    noise = first.noise_signs[first_slice] * second.noise_signs[second_slice]
    # Compared in windows, because frames may also have been removed or appended.
    window = np.ones(MIN_OVERLAP_FRAMES)
    is_window_equal = np.convolve(noise, window, "valid") >= MIN_NOISE_CORRELATION * len(window)
    if not is_window_equal.any():
        return False
    is_overlap = np.convolve(is_window_equal, window) > 0
    # Simulations with the same seed have the same noise, and differ only in their pulse.
    pulse = (first.pulse_signs[first_slice] * second.pulse_signs[second_slice])[is_overlap]
    if pulse.sum() <= MIN_PULSE_CORRELATION * np.count_nonzero(pulse):
        return False
    # Keyframes and flicker give unrelated recordings the same periodic pattern. A copy correlates
    # with its original much more than a recording correlates with itself one period later.
    error_count = np.count_nonzero(noise[is_overlap] < 0)
    periodic_error_count = np.count_nonzero(noise[is_overlap]) * min(
        _compute_periodic_error_rate(signs * is_overlap)
        for signs in (first.noise_signs[first_slice], second.noise_signs[second_slice])
    )
    return bool(periodic_error_count >= 2 * error_count + MIN_MARGIN_FRAMES)


def _to_signs(values: np.ndarray) -> np.ndarray:
    return np.sign(np.where(np.isfinite(values), values, 0)).astype(np.int8)


def _compute_moving_average(values: np.ndarray, length: int) -> np.ndarray:
    """Return the centred mean over an odd `length`; NaN where the window exceeds the signal."""
    padded = np.pad(values, length // 2, constant_values=np.nan)
    return sliding_window_view(padded, length).mean(axis=1)


def _compute_periodic_error_rate(signs: np.ndarray) -> float:
    """Return the fraction of `signs` that differ from those one lag earlier, at the best lag."""
    products, counts = (
        correlate(values, values, method="fft")[len(signs) + DIFFERENCE_ORDER :][:MAX_PERIOD_FRAMES]
        for values in (signs.astype(float), np.abs(signs).astype(float))
    )
    is_reliable = counts >= counts.max() / 2
    return float((1 - np.abs(products[is_reliable] / counts[is_reliable]).max()) / 2)


def _read_block(path: Path, block_index: int) -> tuple[int, bytes]:
    """Return the file's size, and one of HASHED_BLOCK_COUNT evenly spaced blocks of its bytes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(size * block_index // HASHED_BLOCK_COUNT)
        return size, file.read(HASHED_BLOCK_BYTES)
