export const postgres = async () => []
