import { useLayoutEffect, useState } from 'react'

const THEMES = ['system', 'light', 'dark']

export function ThemeSwitch() {
  const [theme, setTheme] = useState(localStorage.getItem('theme') ?? 'system')
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme
    localStorage.setItem('theme', theme)
  }, [theme])
  return (
    <select
      aria-label="Theme"
      className="theme"
      value={theme}
      onChange={({ target }) => setTheme(target.value)}
    >
      {THEMES.map((name) => (
        <option key={name} value={name}>
          Theme: {name}
        </option>
      ))}
    </select>
  )
}
