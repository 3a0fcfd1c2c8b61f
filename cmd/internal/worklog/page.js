// @ts-check

/** @param {string} selector @returns {HTMLElement[]} */
const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement)

/** @param {string} text @returns {string} */
const folded = (text) => text.normalize("NFKC").toLowerCase()

const filter = /** @type {HTMLInputElement} */ (all("#filter")[0])
const [count] = all("#status")
const [timeline] = all("#timeline")
const sessions = all("details").map((element) => ({
  element,
  text: folded(element.parentElement?.querySelector("h3")?.textContent + " " + element.textContent),
}))

/** @param {string} selector @param {string} children */
function hideEmpty(selector, children) {
  for (const element of all(selector)) element.hidden = !element.querySelector(children + ":not([hidden])")
}

function applyFilter() {
  const words = folded(filter.value).split(/\s+/).filter(Boolean)
  for (const { element, text } of sessions) element.hidden = !words.every((word) => text.includes(word))
  hideEmpty(".task", "details")
  hideEmpty(".day", ".task")
  for (const mark of all(".lane a")) {
    const left = document.getElementById(mark.getAttribute("href")?.slice(1) ?? "")?.querySelectorAll("details:not([hidden])").length
    mark.hidden = !left
    mark.textContent = String(left)
  }
  hideEmpty(".lane:not(.dates)", "a")

  const shown = sessions.filter(({ element }) => !element.hidden).length
  timeline.hidden = shown === 0
  const found = shown === 0 ? "Nothing matches" : `${shown} of ${sessions.length}`
  count.textContent = words.length === 0 ? "" : found
}

/** @param {number} step */
function move(step) {
  const summaries = all("details:not([hidden]) > summary")
  const at = summaries.findIndex((summary) => summary === document.activeElement)
  const next = at + step < 0 ? filter : summaries[Math.min(at + step, summaries.length - 1)]
  next?.focus()
}

/** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
function actionFor({ key, target }) {
  const isTyping = target === filter
  const onSession = target instanceof HTMLElement && target.matches("summary")
  if (key === "Escape") {
    return () => {
      filter.value = ""
      applyFilter()
    }
  }
  if (isTyping) return key === "ArrowDown" || key === "Enter" ? () => move(1) : undefined
  if (key === "/") return () => filter.focus()
  if (key === "j" || (onSession && key === "ArrowDown")) return () => move(1)
  if (key === "k" || (onSession && key === "ArrowUp")) return () => move(-1)
}

filter.addEventListener("input", applyFilter)
document.addEventListener("keydown", (event) => {
  const isOthers = event.ctrlKey || event.metaKey || event.altKey || event.isComposing
  const action = isOthers ? undefined : actionFor(event)
  if (action) {
    event.preventDefault()
    action()
  }
})
timeline.scrollLeft = timeline.scrollWidth
