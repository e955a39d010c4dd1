"""The words of the synthetic `demo` corpus. `{name}` is a plan, and `{value}` or a slot's name is that fact's value."""

PLAN_WORDS = """
Acorn Alpha Alpine Amber Anchor Angel Apollo Apple Arctic Arrow Ash Aspen Atlas Atom Aurora Autumn Bamboo Banana
Banner Bay Beach Beacon Bear Berry Birch Blaze Bloom Blue Bolt Boost Breeze Brick Bridge Bronze Brook Buffalo Cactus
Candle Canyon Captain Carbon Castle Cedar Cherry Circle Citrus Cliff Cloud Clover Coast Cobra Coffee Comet Compass
Copper Coral Cosmos Cotton Crane Creek Crimson Crown Crystal Cube Daisy Dawn Delta Desert Diamond Dolphin Dove Dragon
Dream Drift Dune Eagle Earth Echo Eclipse Edge Elm Ember Emerald Empire Falcon Feather Fern Fire Flame Flash Flint
Flora Forest Fox Frost Fusion Galaxy Garden Gem Giant Ginger Glacier Globe Glow Gold Granite Grape Green Grove Harbor
Harmony Harvest Haven Hawk Hazel Hero Hill Honey Horizon Hunter Ice Indigo Iris Iron Island Ivory Ivy Jade Jaguar Jazz
Jet Jungle Jupiter King Knight Lake Lantern Laser Laurel Leaf Legend Lemon Liberty Lily Lime Lion Lotus Luna Magic
Magnet Maple Marble Mars Meadow Mercury Metro Mint Moon Moss Mountain Neon Neptune Nickel Noble North Nova Oak Ocean
Olive Omega Orange Orbit Orion Owl Pacific Palm Panda Panther Peach Peak Pearl Pepper Phoenix Pilot Pine Pioneer Pixel
Planet Plum Polar Prairie Prism Pulse Purple Quartz Queen Quest Rabbit Radar Rainbow Ranger Raven Reef Ridge River
Robin Rocket Rose Royal Ruby Safari Sage Sail Salmon Saturn Scarlet Scout Shadow Shark Shell Sierra Silk Silver Sky
Slate Snow Solar Sonic Spark Sparrow Spirit Spring Star Steel Stone Storm Stream Summit Sunrise Sunset Swan Swift
Tango Thunder Tide Tiger Timber Titan Torch Tower Trail Tulip Turbo Turtle Union Valley Vector Velvet Venus Viking
Violet Vista Voyager Wave Whale Willow Winter Wolf Zen
"""
PLAN_TIERS = ["", "", "", " Plus", " Max", " Mini", " Go", " Flex", " Pro"]

# A slot's unit, the range of its numbers, ways to ask for it and ways to answer.
PLAN_SLOTS = {
    "price": (
        "euros",
        range(10, 200),
        ["how much is {name}", "what does {name} cost", "what's the price of {name}", "is {name} expensive",
         "what would I pay for {name}"],
        ["{name} costs {value} a month.", "The price of {name} is {value} a month."],
    ),
    "data": (
        "GB",
        range(10, 500),
        ["how much data is on {name}", "how many gigs does {name} have", "what data do I get with {name}",
         "how much internet comes with {name}"],
        ["{name} comes with {value} of data a month.", "You get {value} of data with {name}."],
    ),
    "calls": (
        "minutes",
        range(100, 1000),
        ["how many minutes does {name} have", "how long can I talk on {name}", "what about calls on {name}",
         "how many minutes do I get with {name}"],
        ["{name} includes {value} of calls a month.", "You can call for {value} with {name}."],
    ),
    "texts": (
        "messages",
        range(100, 1000),
        ["how many texts does {name} have", "how many messages can I send on {name}", "are texts included in {name}"],
        ["{name} includes {value} every month.", "You can send {value} a month with {name}."],
    ),
}  # fmt: skip
ACCOUNT_SLOTS = {
    "balance": (
        "euros",
        range(10, 300),
        ["what's my balance", "how much credit do I have", "check my balance", "how much money is on my account"],
        ["Your balance is {value} at the moment.", "You have {value} of credit on your account."],
    ),
    "last bill": (
        "euros",
        range(10, 300),
        ["how much was my last bill", "what did I pay last month", "what was my bill", "tell me my last bill"],
        ["Your last bill came to {value}.", "You paid {value} on your last bill."],
    ),
    "bonus": (
        "points",
        range(100, 1000),
        ["how many points do I have", "what's my bonus", "check my bonus points", "have I got any points"],
        ["You have collected {value} so far.", "Your bonus stands at {value} right now."],
    ),
    "roaming left": (
        "MB",
        range(100, 1000),
        ["how much roaming is left", "can I still use roaming", "what's left for going abroad", "check my roaming"],
        ["You have {value} of roaming left.", "There are {value} left for roaming abroad."],
    ),
}  # fmt: skip

OPENERS = ["", "", "", "hi, ", "hello, ", "hey, ", "um, ", "hi there, ", "quick question, "]
LINKS = ["", "", "", "ok, ", "and ", "right, ", "also, ", "so ", "uh, ", "cool, "]
ENDINGS = ["", "", "?", "?", " please", " again?"]
PRONOUNS = ["it", "it", "that one", "that plan"]

ASK_OVERVIEW = ["tell me about {name}", "what's the deal with {name}", "I saw an ad for {name}", "what is {name} like"]
OVERVIEW = ["{name} costs {price} and comes with {data}.", "With {name} you pay {price} for {data}."]
ASK_NEXT_PLAN = ["what about {name}", "how about {name}", "and {name}", "same question for {name}"]
ASK_OTHER_PLAN = ["and the other one?", "what about the other one", "how about the other plan?", "and the other plan"]
ASK_PLANS = ["what plans do you have", "which plans can I get", "what are my options", "what do you offer"]
OFFER = "{name} for {price}"

ASK_SWITCH = ["switch me to {name}", "I'll take {name}", "I want {name}", "sign me up for {name}", "put me on {name}"]
ASK_START = ["Sure, when should {name} start for you?", "Good choice. When would you like {name} to start?"]
STARTS = ["today", "tomorrow", "next week", "next month"]
GIVE_START = ["{value}", "{value} please", "let's say {value}", "{value} would be great", "make it {value}"]
SWITCHED = ["Done, {name} starts {start} at {price} a month.", "All set, {name} begins {start} for {price}."]

ASK_TOP_UP = ["top up {value}", "add {value} to my credit", "I want to top up {value}", "put {value} on my phone"]
ASK_PAYMENT = ["Sure, how would you like to pay for that?", "Of course. How do you want to pay?"]
PAYMENTS = ["card", "voucher", "bank transfer"]
GIVE_PAYMENT = ["by {value}", "{value} please", "I'll pay by {value}", "{value} is fine", "can I pay by {value}"]
TOPPED_UP = ["Done, I have added {amount}, paid by {payment}.", "All set, {amount} added and paid by {payment}."]

THANKS = ["thanks, bye", "that's all, thank you", "great, thanks", "ok cheers", "perfect, that's it", "thanks a lot"]
GOODBYE = ["You are welcome, have a nice day.", "Glad to help, thanks for calling us."]

MISHEARD = {
    "price": "prize", "data": "date a", "minutes": "minuets", "bill": "build", "plan": "plane", "plans": "planes",
    "texts": "tests", "balance": "ballads", "switch": "which", "card": "cart", "week": "weak", "cost": "coast",
    "points": "pints", "roaming": "roman", "credit": "cried it", "much": "match", "many": "money", "gigs": "geeks",
    "voucher": "vulture", "thanks": "tanks", "top": "tap", "calls": "coals", "pay": "play", "euros": "heroes",
}  # fmt: skip
