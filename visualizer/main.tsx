import { createRoot } from 'react-dom/client'
import { App } from './app.js'
import './styles/theme.css'
import './styles/frame.css'
import './styles/chart.css'
import './styles/messages.css'
import './styles/timeline.css'

createRoot(document.getElementById('root') as HTMLElement).render(<App />)
