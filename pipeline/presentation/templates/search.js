// The page's search. Its rules and its index come from searching.py, so that it finds what --search does.
const FOLDS = data.search.folds.map(([pattern, replacement]) => [new RegExp(pattern, "gu"), replacement]);
const BETWEEN = new RegExp(data.search.between, "u"), UNSPACED = new RegExp(data.search.unspaced, "u");
let index, owners;

function termsOf(query) {
  const plain = FOLDS.reduce((text, fold) => text.replace(...fold), query.normalize("NFKD").toLowerCase());
  return plain.normalize("NFC").split(BETWEEN).filter((term) => term);
}

function textsWith(term) {
  const letters = UNSPACED.test(term) ? Infinity : Array.from(term).length, texts = new Set();
  for (const [word, steps] of index) {
    if (letters < data.search.start ? word === term : letters === data.search.start ? word.startsWith(term) : word.includes(term)) {
      steps.trim().split(" ").reduce((last, step) => (texts.add(last + Number(step)), last + Number(step)), 0);
    }
  }
  return texts;
}

// The events whose description, or one of whose posts, holds every term.
function matching(query) {
  index ??= byId("index").content.textContent.split("\n").map((line) => [line.slice(0, line.indexOf(" ")), line.slice(line.indexOf(" "))]);
  owners ??= data.events.flatMap((event, at) => new Array(data.search.texts[at]).fill(event));
  const [first = [], ...others] = termsOf(query).map(textsWith);
  return new Set([...first].filter((text) => others.every((texts) => texts.has(text))).map((text) => owners[text]));
}
