// What the reader has chosen. It lives in the address, so that a reload, Back and a copied link keep it.

let state = new URLSearchParams(location.hash.slice(2));
let notifyChange = () => {};

/** @param {string} key */
export const getState = (key) => state.get(key) ?? "";

/**
 * An empty value removes its key. With `isStep`, Back undoes the change.
 * @param {Record<string, string>} changes
 */
export function setState(changes, isStep = false) {
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", `#/${state}`);
  } catch {
    // A notebook shows the page in a sandbox, which has no history.
  }
  notifyChange();
}

/** @param {() => void} onChange */
export function listenToState(onChange) {
  notifyChange = onChange;
  addEventListener("popstate", () => {
    // The theme is a preference, not a step.
    const theme = getState("theme");
    state = new URLSearchParams(location.hash.slice(2));
    setState({ theme: theme || getState("theme") });
  });
}
