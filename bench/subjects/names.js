export const PEERS = ['pi', 'agents', 'langgraph']
export const SUBJECTS = ['turnwise', ...PEERS, 'floor']
