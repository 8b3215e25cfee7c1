"""Five days of invented posts from an invented coast. Every town, team and person is made up."""

import random
from typing import NamedTuple

import pandas as pd

from hmg.posts import NO_EVENT

_START = pd.Timestamp("2024-05-06", tz="UTC")
_HOURS = 5 * 24
_CHATTER_POSTS = 360


class _Story(NamedTuple):
    """Phrase pools are separated by "|". A post joins a subject to a claim, and often adds a detail."""

    label: str
    bursts: dict[float, int]  # Posts by the hour, counted from the start, at which they flare up.
    hashtags: str
    subjects: str
    claims: str
    details: str


# fmt: off
_STORIES = (
    _Story("ferry-strike", {6.5: 55, 31: 50, 57: 45}, "#FerryStrike|#Vellmouth|@SkerrowFerries",
        "Vellmouth ferry crews|Skerrow Ferries staff|Striking ferry workers|Deckhands at Skerrow Ferries",
        "walk out over pay|reject the latest pay offer|vote to keep the strike going|picket Vellmouth "
        "harbour|are on strike and every sailing is cancelled|say the strike holds until wages rise",
        "union leader Marit Oskavel wants talks|no ferry to the islands|passengers stranded at the "
        "terminal|Oskavel calls the offer an insult|long queues at the harbour|all crossings cancelled"),
    _Story("missing-hiker", {34: 45, 84: 55}, "#FindTobin|#MountKarsk|@KarskRescue",
        "Rescue teams|Mount Karsk rangers|Volunteers with search dogs|Karsk Mountain Rescue crews",
        "search for missing hiker Tobin Arrowel|comb the north ridge for Tobin Arrowel|follow the missing "
        "hiker's tracks|widen the search on Mount Karsk|ask who has seen the hiker Arrowel",
        "fog grounds the helicopter|his backpack lay by the trail|the Arrowel family waits for news|"
        "last seen near the summit hut|freezing nights on the mountain"),
    _Story("warehouse-fire", {47.2: 55, 48.1: 35}, "#DunmarrowFire|#Dunmarrow|@DunmarrowBrigade",
        "A huge fire|The Dunmarrow blaze|A warehouse fire|The fire on Tallow Quay",
        "tears through the Pellwick paper warehouse|lights up the sky over Dunmarrow|forces evacuations "
        "in Dunmarrow|brings down the Pellwick warehouse roof|is still burning at the Pellwick depot",
        "sixty firefighters at the scene|thick smoke, keep windows shut|flames visible for miles|"
        "no injuries reported|Tallow Quay sealed off"),
    _Story("cup-final", {91: 70, 92.2: 50}, "#TidewaterCup|#UpTheOtters|@BrackwenOtters",
        "Brackwen Otters|The Otters|Ilo Fenwarre and the Otters|Ten-man Brackwen",
        "beat Quillby Rovers 3-2 in the final|win the Tidewater Cup|stun Quillby in extra time|lift the "
        "Tidewater Cup at last|come from behind against Quillby Rovers",
        "hat-trick for Fenwarre|what a goal|that penalty save won the final|Rovers fans cannot believe "
        "it|first trophy in forty years"),
    _Story("mayor-resigns", {11: 75}, "#Thrandle|#OstravenCouncil",
        "Mayor Edda Thrandle|Ostraven mayor Thrandle|The mayor of Ostraven|Edda Thrandle",
        "resigns over the expenses scandal|steps down after a damning audit|quits as mayor|announces "
        "her resignation|resigns and denies wrongdoing",
        "the council meets tonight|auditors found fake invoices|her deputy takes over|an early election "
        "looks likely|expenses included a yacht"),
    _Story("earthquake", {63.5: 70}, "#earthquake|#Zennick|@ZennickSeismic",
        "A magnitude 5.1 earthquake|A strong tremor|An offshore quake|The Zennick earthquake",
        "shakes Zennick Bay|rattles homes across Zennick|cracks walls in Port Zennick|is felt all along "
        "Zennick Bay",
        "no tsunami warning|aftershocks expected|the shaking lasted ten seconds|epicentre twelve miles "
        "out|shelves emptied by the quake"),
    _Story("surprise-album", {104: 55}, "#GlassOrchard|@LumaVeskari",
        "Luma Veskari|Singer Luma Veskari|Veskari",
        "drops surprise album Glass Orchard|releases Glass Orchard with no warning|is back with a new "
        "album|announces the Glass Orchard tour",
        "eleven new songs|the title track is stunning|streaming now|vinyl already sold out"),
    _Story("bank-outage", {81: 45}, "#CorvantaDown|@CorvantaBank",
        "Corvanta Bank|The Corvanta app|Online banking at Corvanta",
        "is down in a major outage|locks customers out of accounts|is declining card payments|goes "
        "offline on payday",
        "cash machines are out too|the bank blames a software update|cannot log in|transfers are stuck"),
    _Story("stranded-whale", {109: 38}, "#HarlowickWhale|@HarlowickCoast",
        "A young humpback whale|The stranded whale|A beached humpback",
        "is stuck on Harlowick Sands|is refloated at Harlowick|draws crowds to Harlowick beach",
        "vets keep it wet with buckets|high tide is its best chance|marine medics ask for space"),
    _Story("bridge-crash", {55: 32}, "#YarrowmereBridge|#traffic",
        "An overturned lorry|A lorry crash|A jackknifed lorry of turnips",
        "closes Yarrowmere Bridge|blocks both lanes of Yarrowmere Bridge|causes gridlock in Yarrowmere",
        "six miles of tailbacks|the driver is unhurt|police set up a diversion"),
    _Story("comet", {20.5: 26}, "#CometIshvane|@NorrowayObservatory",
        "Comet Ishvane|The green comet|Ishvane's comet",
        "is visible to the naked eye|glows over Norroway Observatory|makes its closest pass",
        "look west after dusk|the tail is superb in binoculars|astronomers expect it back in 900 years"),
    _Story("painting-theft", {38: 20}, "#WexmoorGallery|#ArtTheft",
        "Thieves|Masked burglars|Art thieves",
        "steal the Blue Heron painting from Wexmoor Gallery|raid Wexmoor Gallery|take Wexmoor's Blue Heron",
        "the painting is worth millions|the alarm never rang|the canvas was cut from its frame"),
    _Story("cheese-recall", {99: 14}, "#recall|@PembrithDairy",
        "Pembrith Dairy|Cheesemaker Pembrith",
        "recalls soft cheese over listeria|issues a cheese recall|pulls its brie after a listeria test",
        "return it for a refund|check the batch number|nobody has fallen ill"),
    _Story("chess-title", {15: 8}, "#chess|#AldersunOpen",
        "Nia Quorrel, 12,|Chess prodigy Nia Quorrel",
        "wins the Aldersun chess title|beats a grandmaster at the Aldersun Open",
        "checkmate in 31 moves|the youngest champion ever"),
)
# fmt: on

_OPENERS = "BREAKING:|Just in:|Wow.|Update:|Hearing that|Confirmed:|Oh my.|So|Apparently|Reports:"
_REACTIONS = "unbelievable|more soon|what a week|did not see that coming|anyone know more?|big news|wild"
_THINGS = """kettle bicycle sofa laptop umbrella cactus sandwich essay haircut podcast sweater dentist
landlord printer puppy kitten novel playlist pillow spreadsheet toaster backpack guitar lasagne burrito
inbox wallet jigsaw mattress scarf smoothie treadmill houseplant keyboard roommate nephew grandma barista
omelette curtain crossword dishwasher skateboard hamster goldfish teapot wardrobe tattoo diary doorbell
pancake raincoat sneaker candle blender ukulele hammock parcel thesis manicure moustache noodle avocado
calendar charger cupcake duvet eyeliner fridge garage hoodie ladder lipstick mirror muffin necklace oven
parrot pencil pickle pyjamas quilt radiator risotto sketchbook slipper stapler suitcase tortoise trumpet
waffle yoghurt zipper balcony basil cardigan cereal compost dumpling espresso freezer granola headphones"""
_MOODS = """soggy wobbly tiny ancient smug sleepy crunchy lopsided fancy noisy sticky purple cosy awkward
dusty squeaky heroic bland spicy fluffy tragic shiny grumpy lukewarm stubborn wrinkled elegant chaotic
mouldy cheerful itchy borrowed overpriced homemade crooked fragrant useless glorious gloomy frozen dainty
muddy clumsy dramatic peculiar polite rusty salty tangled velvet wholesome cheap bashful brittle dizzy"""
_DEEDS = """washing hiding painting ignoring sniffing fixing hugging dropping selling naming measuring
polishing googling forgetting sharing folding chasing wrapping sketching juggling defending tidying
craving borrowing admiring dodging rearranging knitting labelling microwaving ironing decorating regretting
unpacking blaming photographing missing carrying scrubbing swapping assembling balancing ranking losing"""
_CHATTER = """why is my {a} so {mood}|{deed} the {a} instead of my {b}|{mood} {a}, {mood2} {b}|my {a} has
been {mood} since the {b}|anyone else {deed} their {a}?|dreamt about a {mood} {a}|{a} or {b}? be honest|
never trust a {mood} {a}|still {deed} that {mood} {a}|me, {deed} a {a} again|{a} + {b} = {mood} mood|
you had me at {mood} {a}|i should stop {deed} every {a}|the {a} is {mood} and so am i|{deed} one {mood}
{a}, send help|who left a {a} on my {b}|{mood} {a} appreciation|can a {a} be too {mood}?|not me {deed}
your {a}|all i want is a {mood} {a}|{deed} this {a} was a mistake|found the {a} under the {mood} {b}"""
_SYLLABLES = "ba|del|fi|gor|hu|jen|ka|lo|mir|nu|ob|pel|quo|ris|sa|tev|ul|vo|wen|yx|zi"


def invented_posts(seed: int = 0) -> pd.DataFrame:
    """About 1,200 labelled posts in time order: `id`, `text`, `created_at`, `author` and `event`."""
    rng = random.Random(seed)
    people = [_handle(rng) for _ in range(1500)]
    rows = []
    for story in _STORIES:
        regulars = rng.sample(people, 6)
        for start, size in story.bursts.items():
            for _ in range(size):
                hour = start + min(rng.expovariate(1 / 1.2), 6)
                author = rng.choice(regulars if rng.random() < 0.15 else people)
                rows.append((hour, _story_text(rng, story, regulars), author, story.label))
    for slot in range(_CHATTER_POSTS):
        hour = (slot + rng.random()) * _HOURS / _CHATTER_POSTS
        rows.append((hour, _chatter_text(rng, people), rng.choice(people), NO_EVENT))

    hours, texts, authors, events = zip(*sorted(rows))
    times = _START + pd.to_timedelta([int(hour * 3600) for hour in hours], unit="s")
    ids = [f"demo-{number:04d}" for number in range(len(rows))]
    return pd.DataFrame(
        {"id": ids, "text": texts, "created_at": times.as_unit("us"), "author": authors, "event": events}
    )


def _pick(rng: random.Random, pool: str) -> str:
    return " ".join(rng.choice(pool.split("|")).split())


def _handle(rng: random.Random) -> str:
    return "".join(_pick(rng, _SYLLABLES) for _ in range(3)) + f"_{rng.randrange(100)}"


def _story_text(rng: random.Random, story: _Story, regulars: list[str]) -> str:
    text = f"{_pick(rng, story.subjects)} {_pick(rng, story.claims)}"
    if rng.random() < 0.7:
        detail = _pick(rng, story.details)
        sentence = detail[0].upper() + detail[1:]
        text = rng.choice([f"{text}, {detail}", f"{text} - {detail}", f"{sentence}. {text}"])
    if rng.random() < 0.25:
        text = f"{_pick(rng, _OPENERS)} {text}"
    if rng.random() < 0.2:
        text += f"... {_pick(rng, _REACTIONS)}"
    if rng.random() < 0.4:
        text += f" {_pick(rng, story.hashtags)}"
    return f"RT @{rng.choice(regulars)}: {text}" if rng.random() < 0.1 else text


def _chatter_text(rng: random.Random, people: list[str]) -> str:
    (a, b, tag), (mood, mood2) = rng.sample(_THINGS.split(), 3), rng.sample(_MOODS.split(), 2)
    text = _pick(rng, _CHATTER).format(a=a, b=b, mood=mood, mood2=mood2, deed=rng.choice(_DEEDS.split()))
    if rng.random() < 0.4:
        text = text.capitalize()
    if rng.random() < 0.1:
        text += f" #{tag}"
    return f"@{rng.choice(people)} {text}" if rng.random() < 0.2 else text
