() => {
    const faults = [], box = element => element.getBoundingClientRect();
    if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
    for (const svg of document.querySelectorAll("svg")) {
        const frame = box(svg), texts = [...svg.querySelectorAll("text")];
        texts.forEach((text, place) => {
            const a = box(text);
            if (a.left < frame.left - 1 || a.right > frame.right + 1 || a.top < frame.top - 1 || a.bottom > frame.bottom + 1)
                faults.push("clipped: " + text.textContent);
            for (const other of texts.slice(place + 1)) {
                const b = box(other);
                if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2)
                    faults.push(`overlap: ${text.textContent} / ${other.textContent}`);
            }
        });
    }
    for (const element of document.querySelectorAll("p, li, h1, h2, h3, ul, table, section, figcaption"))
        if (!element.textContent.trim()) faults.push("empty " + element.tagName);
    for (const element of document.querySelectorAll("td, th, .wide, .pair > *"))
        if (element.scrollWidth > element.clientWidth + 1) faults.push("overflows: " + element.textContent.slice(0, 40));
    for (const word of document.body.innerText.match(/\b(None|nan|NaN|inf|undefined|null)\b/g) || []) faults.push("says " + word);
    if (document.querySelector("script, [src]:not([src^='data:'])")) faults.push("has a script or fetches something");
    return faults;
}
