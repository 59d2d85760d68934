"""Sizes, constants and starting data, the same for every peer."""

import math
import os

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

CORES = os.cpu_count() or 1

DARTS = 1 << 24

PARTICLES = 1 << 22
INK_SIGMA = 0.01

PATHS = 1 << 18
DATES = 64
SPOT = 100.0
STRIKE = 100.0
RATE = 0.05
VOL = 0.2
DRIFT = (RATE - VOL**2 / 2) / DATES  # one year in all
SHOCK = VOL / math.sqrt(DATES)
DISCOUNT = math.exp(-RATE)

SIDE = 2048  # of the ising and heat lattices
BETA = 0.44
ACCEPT_4 = math.exp(-4 * BETA)
ACCEPT_8 = math.exp(-8 * BETA)
DIFFUSION = 0.2

ROWS = 1 << 24
BINS = 4096

BODIES = 4096
SOFTENING = 0.01
DT = 0.001

PIXELS = 512  # per side
BOUNCES = 6
T_MIN = 1e-3
CAMERA = (0.0, 1.0, 4.0)
SKY = (0.5, 0.6, 0.8)
SPHERES = 9

CHANNEL = 512  # cells a side of lbm's lattice
OMEGA = 1.2
CX = (0, 1, 0, -1, 0, 1, -1, -1, 1)
CY = (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
WEIGHT = (4 / 9, *[1 / 9] * 4, *[1 / 36] * 4)

GENERATIONS = 4  # in a step of life

SYSTEMS = 1 << 16
SUBSTEPS = 50
LORENZ_DT = 0.002

DISH = 1024  # cells a side of the lattice of spots
SWEEPS = 8
FEED, KILL = 0.035, 0.06
SPREAD_U, SPREAD_V = 0.16, 0.08

POINTS = 1 << 18
MOST_TURNS = 256

NODES, LINKS = 1 << 17, 1 << 20
COUPLING = 0.02

# Polynomials, highest power first, for compilers that cannot vectorise libm.
# All are accurate to a few float32 roundings.
LOG_POLY = (2 / 7, 2 / 5, 2 / 3, 2.0)  # log((1+s)/(1-s))/s in s^2, |s| < 0.172
# sin(pi*h)/h and cos(pi*h) in h^2, and 2^h, each fitted on |h| <= 1/2.
SIN_POLY = (0.07765766, -0.5982913, 2.5500774, -5.1677103, 3.1415927)
COS_POLY = (0.21968961, -1.3318765, 4.058411, -4.934793, 0.99999994)
EXP2_POLY = (0.0013390867, 0.009666374, 0.05550357, 0.24022348, 0.6931472, 1.0)

PHILOX_M0, PHILOX_M1 = 0xD2511F53, 0xCD9E8D57
PHILOX_W0, PHILOX_W1 = 0x9E3779B9, 0xBB67AE85
# The ten round keys of Philox4x32-10 for the key (1, 2).
PHILOX_KEYS = tuple(((1 + r * PHILOX_W0) % 2**32, (2 + r * PHILOX_W1) % 2**32) for r in range(10))


def heat_start() -> Floats:
    """The starting temperatures, indexed [y, x]."""
    i = np.arange(32)
    tile = 1 + (i[None, :] * 7 + i[:, None] * 13) % 32 / 32
    return np.tile(tile.astype(np.float32), (SIDE // 32, SIDE // 32))


def histogram_rows() -> tuple[Ints, Floats]:
    """The key and weight columns."""
    rng = np.random.default_rng(1)
    return rng.integers(BINS, size=ROWS, dtype=np.int32), rng.random(ROWS, np.float32)


def body_positions() -> Floats:
    """The starting positions, indexed [axis, body]."""
    return np.random.default_rng(1).random((3, BODIES), np.float32)


def sphere_table() -> Floats:
    """One row per sphere: centre (3), radius, albedo (3), emission."""
    rows: list[tuple[float, ...]] = [(0, -100, 0, 100, 0.7, 0.7, 0.7, 0), (0, 4, 0, 1, 0, 0, 0, 8)]
    for k in range(7):
        centre = (-1.8 + 0.6 * k, 0.3, -(k % 2) * 0.8)
        rows.append((*centre, 0.3, 0.2 + 0.1 * k, 0.5, 0.8 - 0.1 * k, 0))
    return np.array(rows, np.float32)


def noise(count: int, stream: int) -> Floats:
    """What `workloads/noise.lus` gives for the indices below `count`."""

    def pcg(word: NDArray[np.uint32]) -> NDArray[np.uint32]:
        state = word * np.uint32(747796405) + np.uint32(2891336453)
        mixed = ((state >> ((state >> 28) + 4)) ^ state) * np.uint32(277803737)
        return (mixed >> 22) ^ mixed

    words = pcg(np.arange(count, dtype=np.uint32) + pcg(np.array([stream], np.uint32)))
    return ((words >> 8) / (1 << 24)).astype(np.float32)


def life_start() -> Ints:
    return (noise(SIDE**2, 0).reshape(SIDE, SIDE) < np.float32(0.3)).astype(np.int32)


def lbm_start() -> tuple[Floats, NDArray[np.bool_]]:
    """The populations, indexed [direction, y, x], and which cells are solid."""
    y, x = np.mgrid[:CHANNEL, :CHANNEL]
    solid = (y == 0) | (y == CHANNEL - 1) | ((x - CHANNEL // 2) ** 2 + (y - CHANNEL // 2) ** 2 < 40**2)
    along = 3 * 0.1 * np.array(CX)
    settled = np.array(WEIGHT) * (1 + along + along**2 / 2 - 1.5 * 0.1**2)
    return np.stack([np.full(solid.shape, value, np.float32) for value in settled]), solid


def lorenz_start() -> Floats:
    """Indexed [axis, system]."""
    return np.stack([noise(SYSTEMS, axis) + np.float32(1) for axis in range(3)])


def spots_start() -> list[Floats]:
    return [(noise(DISH**2, field) * 0.2 + least).reshape(DISH, DISH) for field, least in enumerate((0.5, 0.2))]


def escape_points() -> tuple[Floats, Floats]:
    return noise(POINTS, 0) * np.float32(2.5) - np.float32(2), noise(POINTS, 1) * np.float32(1.25)


def network_start() -> tuple[Floats, Ints, Ints]:
    """The phases, and the nodes that each link is from and to."""
    sources, targets = ((noise(LINKS, stream) * NODES).astype(np.int32) for stream in (1, 2))
    return noise(NODES, 0) * np.float32(3), sources, targets
